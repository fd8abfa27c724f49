// The positions of one evaluator call.
//
// Each tree has a fixed run of slots, which it fills on any thread. Then the slots that still need
// an answer are given rows, in slot order, so a batch never depends on threads or timing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "search/answer.hpp"
#include "search/cache.hpp"
#include "search/search.hpp"

namespace quickwood {

// Room for observations. An evaluator may supply it, so that a card can read them where they are.
using Buffer = std::shared_ptr<std::byte[]>;
using Allocate = std::function<Buffer(std::size_t bytes)>;

inline Buffer heap_buffer(std::size_t bytes) {
  return std::make_unique_for_overwrite<std::byte[]>(bytes);
}

// An evaluator's results, which stay in its own memory until the next ones are collected.
struct Outputs {
  const float* logits = nullptr;  // null for uniform priors
  bool flat = false;              // aligned with Legal::actions, else a row for each position
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t stride = 1;
  const double* values = nullptr;  // `num_values` for each position
  std::size_t num_values = 1;
};

class Batch {
 public:
  struct Legal {
    std::vector<Action> actions;
    std::vector<std::size_t> offsets;
    std::vector<int> players;
  };

  explicit Batch(const Game& game) : game_(game) {}
  // `cache` may be null.
  void resize(Cache* cache, std::size_t num_slots, const Allocate& allocate = heap_buffer);

  void put(std::size_t slot, const void* state, const Position& position) {
    game_.observe(state, std::span(rows_at_).subspan(slot * buffers_.size(), buffers_.size()));
    if (cache_ != nullptr) make_key(slot, position.actions);
  }
  // Looks for filled slots in the cache, and returns whether any still needs the evaluator.
  bool needs_answers(std::size_t first_slot, std::uint32_t count) {
    bool known = cache_ != nullptr;
    for (std::uint32_t i = 0; cache_ != nullptr && i < count; ++i) known &= recall(first_slot + i);
    return count > 0 && !known;
  }

  // One call goes: open(), add() for each tree in slot order, the evaluator, close().
  void open();
  void add(const Search& search, std::size_t first_slot, std::uint32_t count);
  void close(const Outputs& outputs, bool remember, const Allocate& allocate = heap_buffer);

  std::size_t size() const { return rows_.size(); }
  // A field's rows. Whoever keeps a copy of the pointer keeps its contents too.
  const Buffer& observations(std::size_t field) const { return buffers_[field]; }
  const Legal& legal();
  const void* state(std::size_t row, Workspace& workspace) const {
    return rows_[row].search->state_of(rows_[row].leaf, workspace);
  }

  Answer answer(std::size_t slot) const {
    if (cache_ != nullptr && memos_[slot].known) return memos_[slot].answer();
    return answer_at(row_of_[slot]);
  }

 private:
  struct Row {
    const Search* search;
    std::uint32_t leaf;
    std::uint32_t slot;
  };

  // A slot's dealings with the cache.
  struct Memo {
    Answer answer() const { return {logits.empty() ? nullptr : logits.data(), 1, false, values}; }
    std::string key;  // the observation, then the legal actions
    std::size_t hash = 0;
    bool known = false;
    std::vector<Action> actions;
    std::vector<float> logits;
    std::vector<double> values;
  };

  Answer answer_at(std::size_t row) const {
    const auto start = static_cast<std::ptrdiff_t>(outputs_.flat ? legal_.offsets[row] : row);
    return {outputs_.logits == nullptr ? nullptr : outputs_.logits + (start * outputs_.row_stride),
            outputs_.stride,
            !outputs_.flat,
            {outputs_.values + (row * outputs_.num_values), outputs_.num_values}};
  }

  void renew(std::size_t field, const Allocate& allocate);
  void make_key(std::size_t slot, std::span<const Action> actions);
  bool recall(std::size_t slot);
  void memorise(std::size_t row);
  std::uint32_t row_of_twin(std::size_t slot);

  const Game& game_;
  Cache* cache_ = nullptr;
  std::vector<Buffer> buffers_;        // by field
  std::vector<std::byte*> rows_at_;    // by slot, then by field
  std::vector<std::uint32_t> row_of_;  // by slot
  std::vector<Memo> memos_;            // by slot
  std::vector<std::uint32_t> twins_;   // a hash table of this call's rows
  std::vector<Row> rows_;
  Legal legal_;
  Outputs outputs_;
  std::string record_;
};

}  // namespace quickwood
