// Many trees, searched in rounds that share evaluator calls.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <span>
#include <vector>

#include "search/batch.hpp"
#include "search/cache.hpp"
#include "search/search.hpp"
#include "search/watch.hpp"
#include "search/workers.hpp"

namespace quickwood {

struct Options {
  AnyRule rule;
  bool solve = true;
  std::size_t batch_size = 0;
  std::size_t width = 0;  // the most trees that share a batch
  std::size_t threads = 1;
  std::size_t memory = 0;
  std::size_t cache = 0;
  std::uint64_t seed = 0;
  std::uint32_t rollouts_per_leaf = 1;
  Quirks quirks = {};
  std::size_t batches_in_flight = 1;
};

class Evaluator {
 public:
  virtual ~Evaluator() = default;
  // Whether its outputs depend only on observations, legal actions and its version.
  virtual bool is_versioned() const = 0;
  // Whether its version differs from the one that this forest last saw.
  virtual bool has_changed() = 0;
  // Batches are collected in the order that they were submitted.
  virtual void submit(Batch& /*batch*/) {}
  virtual Outputs collect(Batch& batch) = 0;
  // After an error: it must not read the batches in flight again.
  virtual void abandon() {}
  virtual Buffer allocate(std::size_t bytes) { return heap_buffer(bytes); }
};

// What the trees are to search. It is called on one thread, in an order that never varies.
class Agenda {
 public:
  virtual ~Agenda() = default;
  // Takes the result of the tree in `seat`, if it was given a search, and may start its next one.
  virtual bool next(std::size_t seat, Search& search, Stop halted_by, Workspace& workspace) = 0;
  // Asked after each group's turn. The next run then goes on from there.
  virtual bool pauses(const Watch& /*watch*/) const { return false; }
};

class Forest {
 public:
  Forest(const Game& game, Options options, bool rollouts);

  // A tree for each state. Null for `evaluator` means rollouts.
  std::vector<Analysis> search(std::span<const void* const> states, std::uint64_t simulations,
                               Evaluator* evaluator, Watch& watch, double temperature = 0);
  // One tree, which is kept for the next call.
  Analysis think(const void* state, std::uint64_t simulations, double temperature,
                 Evaluator* evaluator, Watch& watch);
  void forget_trees();
  std::span<const std::unique_ptr<Search>> trees() const { return trees_; }

  // Keeps up to `jobs` trees at work until the agenda runs out or pauses.
  void run(Agenda& agenda, std::size_t jobs, Evaluator* evaluator, Watch& watch);

  const Setup& setup() const { return setup_; }
  // The most trees that work at once under a budget in simulations.
  std::size_t capacity() const { return width() * options_.batches_in_flight; }
  bool overlaps() const { return options_.batches_in_flight > 1; }
  // How often the evaluator has changed.
  std::uint64_t generation() const { return generation_; }
  // The seed of a job's random stream.
  std::uint64_t seed_of(std::uint64_t job) const { return Random(Random(options_.seed)() + job)(); }

 private:
  struct Seat {
    Search* search;
    std::uint32_t leaves = 0;
    bool finished = true;
    bool active = true;
  };
  // The trees that share a batch.
  struct Group {
    std::size_t first_seat;
    std::vector<Seat> seats;
    std::uint32_t quota;  // slots for each seat
    Batch batch;
    std::uint64_t generation = 0;  // of the evaluator, when the batch was submitted
  };
  using Groups = std::list<Group>;  // a batch in flight must not move
  struct Run {
    Agenda& agenda;
    Evaluator* evaluator;
    Watch& watch;
    Workers workers;
    std::vector<Workspace> workspaces;
    Allocate allocate;
  };

  std::size_t width() const { return std::min(options_.width, options_.batch_size); }
  Groups seat_trees(std::size_t jobs, bool all_at_once);
  void take_turns(Groups& waiting, Groups& in_flight, Run& run);
  void submit(Group& group, Run& run) const;
  void collect(Group& group, Run& run);
  static void step(Group& group, Run& run);
  static bool reseat(Group& group, Run& run);
  void notice_change(Evaluator* evaluator);

  Options options_;
  Setup setup_;
  Cache cache_;
  std::vector<std::unique_ptr<Search>> trees_;
  Groups paused_;
  std::uint64_t jobs_ = 0;  // that search() has done
  std::uint64_t generation_ = 0;
  bool stale_ = false;  // the trees hold values from an earlier version of the evaluator
};

}  // namespace quickwood
