#include "search/batch.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <string_view>

namespace quickwood {
namespace {

constexpr std::uint32_t kNoRow = ~0U;

template <class T>
void append(std::string& bytes, std::span<const T> items) {
  bytes.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

template <class T>
void assign(std::vector<T>& items, std::string_view bytes) {
  items.resize(bytes.size() / sizeof(T));
  std::ranges::copy(bytes, reinterpret_cast<char*>(items.data()));
}

}  // namespace

void Batch::resize(Cache* cache, std::size_t num_slots, const Allocate& allocate) {
  buffers_.resize(game_.info().observation.size());
  cache_ = buffers_.empty() ? nullptr : cache;
  rows_at_.resize(num_slots * buffers_.size());
  row_of_.resize(num_slots);
  memos_.resize(cache_ == nullptr ? 0 : num_slots);
  twins_.resize(cache_ == nullptr ? 0 : std::bit_ceil(2 * num_slots));
  for (std::size_t field = 0; field < buffers_.size(); ++field) renew(field, allocate);
}

void Batch::renew(std::size_t field, const Allocate& allocate) {
  const std::size_t bytes = game_.info().observation[field].bytes;
  buffers_[field] = allocate(bytes * row_of_.size());
  for (std::size_t slot = 0; slot < row_of_.size(); ++slot) {
    rows_at_[(slot * buffers_.size()) + field] = buffers_[field].get() + (slot * bytes);
  }
}

void Batch::open() {
  rows_.clear();
  legal_.offsets.clear();
  std::ranges::fill(twins_, kNoRow);
}

void Batch::add(const Search& search, std::size_t first_slot, std::uint32_t count) {
  for (std::uint32_t leaf = 0; leaf < count; ++leaf) {
    const std::size_t slot = first_slot + leaf;
    const std::size_t row = rows_.size();
    if (cache_ != nullptr && memos_[slot].known) continue;
    row_of_[slot] = cache_ == nullptr ? static_cast<std::uint32_t>(row) : row_of_twin(slot);
    if (row_of_[slot] != row) continue;
    rows_.push_back({&search, leaf, static_cast<std::uint32_t>(slot)});
    for (std::size_t field = 0; row != slot && field < buffers_.size(); ++field) {
      std::memcpy(rows_at_[(row * buffers_.size()) + field],
                  rows_at_[(slot * buffers_.size()) + field],
                  game_.info().observation[field].bytes);
    }
  }
}

// The row of an earlier slot with the same key, or else the next row.
std::uint32_t Batch::row_of_twin(std::size_t slot) {
  const Memo& memo = memos_[slot];
  for (std::size_t probe = memo.hash;; ++probe) {
    std::uint32_t& row = twins_[probe & (twins_.size() - 1)];
    if (row == kNoRow) return row = static_cast<std::uint32_t>(rows_.size());
    const Memo& other = memos_[rows_[row].slot];
    if (other.hash == memo.hash && other.key == memo.key) return row;
  }
}

const Batch::Legal& Batch::legal() {
  if (!legal_.offsets.empty()) return legal_;
  legal_.actions.clear();
  legal_.players.clear();
  legal_.offsets.push_back(0);
  for (const Row& row : rows_) {
    legal_.players.push_back(row.search->describe(row.leaf, legal_.actions));
    legal_.offsets.push_back(legal_.actions.size());
  }
  return legal_;
}

void Batch::close(const Outputs& outputs, bool remember, const Allocate& allocate) {
  outputs_ = outputs;
  if (outputs.flat) legal();
  for (std::size_t row = 0; remember && cache_ != nullptr && row < size(); ++row) memorise(row);
  for (std::size_t field = 0; field < buffers_.size(); ++field) {
    if (buffers_[field].use_count() > 1) renew(field, allocate);
  }
}

// A record is the number of values, the values, and the legal actions' logits if there are any.
void Batch::memorise(std::size_t row) {
  const Answer answer = answer_at(row);
  const auto num_values = static_cast<std::uint32_t>(answer.values.size());
  record_.clear();
  append(record_, std::span(&num_values, 1));
  append(record_, answer.values);
  Memo& memo = memos_[rows_[row].slot];
  cache_->prefetch(memos_[rows_[std::min(row + 8, size() - 1)].slot].hash);
  memo.logits.resize(answer.logits == nullptr ? 0 : memo.actions.size());
  for (std::size_t i = 0; i < memo.logits.size(); ++i)
    memo.logits[i] = answer.logit(i, memo.actions[i]);
  append<float>(record_, memo.logits);
  cache_->insert(memo.hash, memo.key, record_);
}

void Batch::make_key(std::size_t slot, std::span<const Action> actions) {
  Memo& memo = memos_[slot];
  memo.key.clear();
  for (std::size_t field = 0; field < buffers_.size(); ++field) {
    append<std::byte>(memo.key, {rows_at_[(slot * buffers_.size()) + field],
                                 game_.info().observation[field].bytes});
  }
  append(memo.key, actions);
  memo.hash = std::hash<std::string>{}(memo.key);
  memo.actions.assign(actions.begin(), actions.end());
  cache_->prefetch(memo.hash);
}

bool Batch::recall(std::size_t slot) {
  Memo& memo = memos_[slot];
  std::string_view record = cache_->find(memo.hash, memo.key);
  memo.known = !record.empty();
  if (!memo.known) return false;
  std::uint32_t num_values = 0;
  std::memcpy(&num_values, record.data(), sizeof(num_values));
  record.remove_prefix(sizeof(num_values));
  assign(memo.values, record.substr(0, num_values * sizeof(double)));
  assign(memo.logits, record.substr(num_values * sizeof(double)));
  return true;
}

}  // namespace quickwood
