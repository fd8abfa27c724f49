#include "search/forest.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "search/tree.hpp"

namespace quickwood {
namespace {

// Fewer trees are searched at once where each would get less memory than this.
constexpr std::size_t kLeastShare = 256 << 10;
constexpr std::size_t kLeastShareWithStates = 4 << 20;
constexpr std::size_t kMaxTrees = 1'000'000;  // each costs some kilobytes beyond its share

class States final : public Agenda {
 public:
  States(const Forest& forest, std::span<const void* const> states, std::uint64_t simulations,
         double temperature, std::uint64_t first_job)
      : results(states.size()),
        forest_(forest),
        states_(states),
        simulations_(simulations),
        temperature_(temperature),
        first_job_(first_job),
        job_in_(states.size()) {}

  bool next(std::size_t seat, Search& search, Stop halted_by, Workspace& workspace) override {
    if (const auto job = job_in_[seat]) results[*job] = search.analyse(temperature_, halted_by);
    search.reset(forest_.seed_of(first_job_ + started_));
    if (started_ == states_.size()) return false;
    job_in_[seat] = started_;
    search.start(states_[started_++], simulations_, workspace);
    return true;
  }

  std::vector<Analysis> results;

 private:
  const Forest& forest_;
  std::span<const void* const> states_;
  std::uint64_t simulations_;
  double temperature_;
  std::uint64_t first_job_;
  std::vector<std::optional<std::size_t>> job_in_;  // by seat
  std::size_t started_ = 0;
};

class Thought final : public Agenda {
 public:
  Thought(const void* state, std::uint64_t simulations, double temperature)
      : state_(state), simulations_(simulations), temperature_(temperature) {}

  bool next(std::size_t /*seat*/, Search& search, Stop halted_by, Workspace& workspace) override {
    if (state_ == nullptr) {
      result = search.analyse(temperature_, halted_by);
      return false;
    }
    search.start(std::exchange(state_, nullptr), simulations_, workspace);
    return true;
  }

  Analysis result;

 private:
  const void* state_;
  std::uint64_t simulations_;
  double temperature_;
};

}  // namespace

Forest::Forest(const Game& game, Options options, bool rollouts)
    : options_(std::move(options)),
      setup_{game,     Scoring(game.info()),       options_.rule,  options_.solve,
             rollouts, options_.rollouts_per_leaf, options_.quirks},
      cache_(options_.cache) {}

std::vector<Analysis> Forest::search(std::span<const void* const> states, std::uint64_t simulations,
                                     Evaluator* evaluator, Watch& watch, double temperature) {
  States agenda(*this, states, simulations, temperature,
                std::exchange(jobs_, jobs_ + states.size()));
  if (!states.empty()) run(agenda, states.size(), evaluator, watch);
  return std::move(agenda.results);
}

Analysis Forest::think(const void* state, std::uint64_t simulations, double temperature,
                       Evaluator* evaluator, Watch& watch) {
  Thought agenda(state, simulations, temperature);
  run(agenda, 1, evaluator, watch);
  return std::move(agenda.result);
}

void Forest::forget_trees() {
  for (const auto& tree : trees_) tree->clear();
  stale_ = false;
}

void Forest::run(Agenda& agenda, std::size_t jobs, Evaluator* evaluator, Watch& watch) {
  notice_change(evaluator);
  const bool resumes = !paused_.empty();
  if (stale_ && !resumes) forget_trees();
  const bool cached = evaluator != nullptr && evaluator->is_versioned() && cache_.enabled();
  Groups waiting = resumes ? std::exchange(paused_, {}) : seat_trees(jobs, watch.timed());
  Groups in_flight;
  const std::size_t threads = std::min(options_.threads, waiting.front().seats.size());
  Run run{agenda,
          evaluator,
          watch,
          {threads, watch},
          {threads, Workspace(setup_)},
          [evaluator](std::size_t bytes) {
            return evaluator == nullptr ? heap_buffer(bytes) : evaluator->allocate(bytes);
          }};
  try {
    for (Group& group : waiting) {
      if (resumes) break;
      reseat(group, run);  // first, since a game may learn its observation's shape from a root
      group.batch.resize(cached ? &cache_ : nullptr,
                         setup_.rollouts ? 0 : group.quota * group.seats.size(), run.allocate);
    }
    take_turns(waiting, in_flight, run);
    paused_ = std::move(waiting);
  } catch (...) {
    if (evaluator != nullptr) evaluator->abandon();
    for (const auto& tree : trees_) tree->cancel(run.workspaces.front());
    cache_.clear();  // it may hold outputs that no tree has checked
    throw;
  }
}

// One group's trees are walked while the evaluator has the next group's batch. A pause lets the
// batches in flight land, and keeps the order of the turns, so it changes no result.
void Forest::take_turns(Groups& waiting, Groups& in_flight, Run& run) {
  for (bool pausing = false;; pausing = pausing || run.agenda.pauses(run.watch)) {
    while (!pausing && !waiting.empty() && in_flight.size() < options_.batches_in_flight) {
      in_flight.splice(in_flight.end(), waiting, waiting.begin());
      submit(in_flight.back(), run);
    }
    if (in_flight.empty()) return;
    Group& group = in_flight.front();
    collect(group, run);
    step(group, run);
    if (reseat(group, run)) {
      waiting.splice(waiting.end(), in_flight, in_flight.begin());
    } else {
      in_flight.pop_front();
    }
  }
}

// Under a budget in simulations, the trees of the batches in flight take the jobs in turn, which
// keeps few trees in memory and in the processor's caches. Under a deadline, every job needs its
// tree from the start.
Forest::Groups Forest::seat_trees(std::size_t jobs, bool all_at_once) {
  const std::size_t least = setup_.game.stores_states() ? kLeastShareWithStates : kLeastShare;
  const std::size_t count =
      all_at_once ? jobs
                  : std::clamp<std::size_t>(options_.memory / least, 1, std::min(jobs, capacity()));
  if (count > kMaxTrees) {
    throw std::invalid_argument(
        text(count, " trees would be searched at once, and the most is 1,000,000: lower ",
             "batch_size, or under a budget in seconds give fewer states"));
  }
  if (trees_.size() != count) {
    trees_.clear();
    for (std::size_t seat = 0; seat < count; ++seat) {
      trees_.push_back(make_search(setup_, options_.memory / count));
      trees_.back()->reset(seed_of(seat));
    }
  }
  // Trees that fit one batch are not split: a small batch takes a card as long as a larger one.
  const auto parts_of = [count](std::size_t size) { return (count + size - 1) / size; };
  const std::size_t width = parts_of(parts_of(this->width()));
  const auto quota =
      static_cast<std::uint32_t>(std::min<std::size_t>(kMaxLeaves, options_.batch_size / width));
  Groups groups;
  for (std::size_t first = 0; first < count; first += width) {
    std::vector<Seat> seats;
    for (std::size_t seat = first; seat < std::min(count, first + width); ++seat) {
      seats.push_back({trees_[seat].get()});
    }
    groups.push_back({first, std::move(seats), quota, Batch(setup_.game)});
  }
  return groups;
}

void Forest::submit(Group& group, Run& run) const {
  run.watch.check();
  group.batch.open();
  for (std::size_t i = 0; i < group.seats.size(); ++i) {
    const Seat& seat = group.seats[i];
    if (seat.leaves == 0) continue;
    if (run.watch.halted() && !seat.search->awaits_root()) {
      seat.search->cancel(run.workspaces.front());
    } else {
      group.batch.add(*seat.search, i * group.quota, seat.leaves);
    }
  }
  group.generation = generation_;
  if (group.batch.size() > 0) run.evaluator->submit(group.batch);
}

// The answers are cached only if the weights have not changed since the batch left.
void Forest::collect(Group& group, Run& run) {
  if (group.batch.size() == 0) return;
  const Outputs outputs = run.evaluator->collect(group.batch);
  notice_change(run.evaluator);
  group.batch.close(outputs, group.generation == generation_, run.allocate);
}

// Backs up the answers, and gathers the next leaves while each tree is in the processor's cache.
// A worker keeps the same trees from round to round.
void Forest::step(Group& group, Run& run) {
  run.workers.run([&group, &run](std::size_t worker) {
    const std::size_t count = group.seats.size();
    const std::size_t end = count * (worker + 1) / run.workers.size();
    for (std::size_t i = count * worker / run.workers.size(); i < end; ++i) {
      Seat& seat = group.seats[i];
      if (!seat.active) continue;
      if (i + 2 < end) group.seats[i + 2].search->prefetch_self();
      if (i + 1 < end) group.seats[i + 1].search->prefetch_tree();
      seat.leaves = seat.search->step(group.batch, i * group.quota, group.quota, run.watch,
                                      run.workspaces[worker]);
      seat.finished = seat.leaves == 0 && (run.watch.halted() || seat.search->done());
    }
  });
}

// Returns whether any of the trees has more to do.
bool Forest::reseat(Group& group, Run& run) {
  bool active = false;
  for (std::size_t i = 0; i < group.seats.size(); ++i) {
    Seat& seat = group.seats[i];
    if (seat.active && std::exchange(seat.finished, false)) {
      seat.active = run.agenda.next(group.first_seat + i, *seat.search, run.watch.reason(),
                                    run.workspaces.front());
    }
    active = active || seat.active;
  }
  return active;
}

void Forest::notice_change(Evaluator* evaluator) {
  if (evaluator == nullptr || !evaluator->has_changed()) return;
  cache_.clear();
  stale_ = true;
  ++generation_;
}

}  // namespace quickwood
