#include "search/cache.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace quickwood {

// The index takes at most a quarter of the memory, even while it doubles.
Cache::Cache(std::size_t bytes)
    : capacity_(bytes - (bytes / 4)),
      max_entries_(std::max(kWays, std::bit_floor(bytes / 6 / sizeof(Entry)))) {
  clear();
}

void Cache::clear() {
  index_.assign(kWays, {});
  end_ = 2 * capacity_;  // an empty entry has position 0, which is then long overwritten
  inserted_ = 0;
}

std::string_view Cache::find(std::size_t hash, std::string_view key) const {
  for (std::size_t probe = 0; probe < kProbes; ++probe) {
    const Entry& entry = index_[place_of(hash, probe)];
    if (entry.position == 0) break;
    if (entry.hash != hash || !is_live(entry)) continue;
    const char* record = ring_.get() + (entry.position % capacity_);
    Header header{};
    std::memcpy(&header, record, sizeof(Header));
    record += sizeof(Header);
    if (key == std::string_view(record, header.key_bytes)) {
      return {record + header.key_bytes, header.value_bytes};
    }
  }
  return {};
}

void Cache::insert(std::size_t hash, std::string_view key, std::string_view value) {
  const std::size_t bytes = sizeof(Header) + key.size() + value.size();
  if (bytes > std::min<std::size_t>(capacity_, UINT32_MAX)) return;
  if (!ring_) ring_ = std::make_unique_for_overwrite<char[]>(capacity_);
  const std::size_t left = capacity_ - (end_ % capacity_);
  if (bytes > left) end_ += left;
  char* record = ring_.get() + (end_ % capacity_);
  const Header header{static_cast<std::uint32_t>(key.size()),
                      static_cast<std::uint32_t>(value.size())};
  std::memcpy(record, &header, sizeof(Header));
  std::ranges::copy(value, std::ranges::copy(key, record + sizeof(Header)).out);
  const std::uint64_t position = std::exchange(end_, end_ + bytes);

  if (++inserted_ > index_.size() / 2 && index_.size() < max_entries_) {
    for (const Entry& entry : std::exchange(index_, std::vector<Entry>(2 * index_.size()))) {
      if (is_live(entry)) link(entry);
    }
  }
  link({hash, position});
}

void Cache::link(const Entry& entry) {
  Entry* oldest = &index_[place_of(entry.hash, 0)];
  for (std::size_t probe = 1; probe < kProbes && is_live(*oldest); ++probe) {
    Entry& other = index_[place_of(entry.hash, probe)];
    if (other.position < oldest->position) oldest = &other;
  }
  *oldest = entry;
}

}  // namespace quickwood
