// Runs one tree's simulations: its budget, its leaves in flight, and its root.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "search/batch.hpp"
#include "search/recycle.hpp"
#include "search/report.hpp"
#include "search/reuse.hpp"
#include "search/search.hpp"
#include "search/simulator.hpp"
#include "search/view.hpp"

namespace quickwood {

// Simulations go in waves. A wave gathers leaves, and all are backed up before the next begins,
// those that the cache answers included. So the cache changes a search's speed and nothing else.
template <class Layout, class Rule>
class TreeSearch final : public Search {
 public:
  TreeSearch(const Setup& setup, const Rule& rule, std::size_t memory)
      : simulator_(setup, rule, memory - std::min(memory, sizeof(TreeSearch))) {}

  void reset(std::uint64_t seed) override {
    clear();
    simulator_.random = Random(seed);
  }

  void clear() override {
    tree().clear();
    simulator_.root.moves.clear();
    simulator_.forget_bounds();
  }

  void start(const void* state, std::uint64_t simulations, Workspace& workspace,
             std::span<const Action> played) override {
    Slot copy(game());
    game().advance(state, {}, copy.data(), position_);
    try {
      take_root(copy, played, workspace);
    } catch (...) {
      game().release(copy.data());
      throw;
    }
    budget_ = simulations;
    simulations_ = 0;
    stalled_ = false;
    if (!awaits_root()) simulator_.prepare_root(budget_);
  }

  std::uint32_t step(Batch& batch, std::size_t first_slot, std::uint32_t quota, Watch& watch,
                     Workspace& workspace) override {
    const bool rollouts = simulator_.setup.rollouts;
    const std::uint32_t waves = rollouts && !watch.timed() ? kWavesAlone : kWavesInRound;
    const Site site{batch, first_slot, watch, workspace};
    absorb(site);
    for (std::uint32_t wave = 0; wave < waves; ++wave) {
      if (awaits_root()) {
        request_root(site);
      } else if (wants_more() && !watch.halted()) {
        gather(site, quota);
      } else {
        break;
      }
      if (batch.needs_answers(first_slot, requests_)) return requests_;
      absorb(site);
    }
    return 0;
  }

  void cancel(Workspace& workspace) override {
    if (awaits_root()) {
      clear();
    } else {
      for (; absorbed_ < flights_.size(); ++absorbed_)
        simulator_.retreat(path_of(absorbed_), workspace);
    }
    forget_flights();
  }

  void prefetch_self() const override {
    for (std::size_t at = 0; at < kHotBytes; at += 64)
      __builtin_prefetch(reinterpret_cast<const char*>(this) + at);
  }

  void prefetch_tree() const override {
    __builtin_prefetch(paths_.data());
    __builtin_prefetch(flights_.data());
    __builtin_prefetch(simulator_.root_state.data());
    __builtin_prefetch(&tree().root());
    tree().prefetch_fresh();
    for (const Offset block : simulator_.recent) tree().prefetch(block);
  }

  void visit_states(const std::function<void(const void*)>& visit) const override {
    if (tree().empty() || !tree().stores_states()) return;
    tree().walk(tree().root(), [&](const Node& node) {
      if (tree().stored(node).bytes != 0) visit(simulator_.state_at(node));
      return true;
    });
  }

  bool awaits_root() const override {
    return tree().empty() || tree().root().status() == Status::pending;
  }

  bool done() const override { return !awaits_root() && flights_.empty() && !wants_more(); }

  Analysis analyse(double temperature, Stop halted_by) override {
    Analysis analysis = report(simulator_, position_, temperature);
    analysis.simulations = simulations_;
    analysis.stopped_by = halted_by;
    if (tree().root().visits >= kMaxVisits) analysis.stopped_by = Stop::capacity;
    if (simulations_ == budget_) analysis.stopped_by = Stop::simulations;
    if (analysis.proven) analysis.stopped_by = Stop::proof;
    return analysis;
  }

  Family family(Path path) const override { return family_at(simulator_, path); }

  int describe(std::uint32_t leaf, std::vector<Action>& actions) const override {
    const Node& node = tree().at(path_to(leaf));
    for (std::uint32_t i = 0; i < node.num_edges; ++i)
      actions.push_back(tree().edges(node)[i].action());
    return node.player;
  }

  const void* state_of(std::uint32_t leaf, Workspace& workspace) const override {
    const Path path = path_to(leaf);
    if (tree().stores_states()) return simulator_.state_at(tree().at(path));
    game().advance(simulator_.root_state.data(), simulator_.moves_of(path, workspace),
                   workspace.state.data(), workspace.position);
    return workspace.state.data();
  }

 private:
  using Node = typename Layout::Node;
  using Edge = typename Layout::Edge;

  // A step ends after this many waves, so that other trees have their turn.
  static constexpr std::uint32_t kWavesInRound = 32;
  static constexpr std::uint32_t kWavesAlone = 1 << 16;
  // A wave has one more leaf for this many visits that the root will have. Leaves in flight teach
  // each other nothing, which costs strength in proportion to their share of the finished tree.
  static constexpr std::uint32_t kVisitsPerLeaf = 16;
  // For each leaf that a wave wants, the steps that its collisions may take beyond its leaves' own.
  // Down a long forced line they would never turn elsewhere.
  static constexpr std::uint32_t kWastedSteps = 16;
  static constexpr std::uint32_t kDescentsPerLook = 32;  // at the watch, unless states are costly
  static constexpr std::size_t kHotBytes = 640;          // of this object, which every step reads
  static constexpr std::uint32_t kCollision = ~0U;

  struct Site {
    Batch& batch;
    std::size_t first_slot;
    Watch& watch;
    Workspace& workspace;
  };

  // A simulation in flight.
  struct Flight {
    Flight(std::size_t path_end, std::uint32_t leaf) : path_end(path_end), leaf(leaf) {}
    std::size_t path_end;  // in `paths_`
    std::uint32_t leaf;    // its number in the wave, or kCollision
  };

  Tree<Layout>& tree() { return simulator_.tree; }
  const Tree<Layout>& tree() const { return simulator_.tree; }
  const Game& game() const { return simulator_.setup.game; }

  Path path_of(std::size_t flight) const {
    const std::size_t begin = flight == 0 ? 0 : flights_[flight - 1].path_end;
    return Path(paths_).subspan(begin, flights_[flight].path_end - begin);
  }

  Path path_to(std::uint32_t leaf) const {
    std::size_t flight = leaf;
    while (flights_[flight].leaf != leaf) ++flight;
    return path_of(flight);
  }

  void forget_flights() {
    flights_.clear();
    paths_.clear();
    absorbed_ = requests_ = 0;
  }

  // A proof ends the search, once each untried move has had the chance to win on the spot.
  bool wants_more() const {
    const Node& root = tree().root();
    if (simulations_ + requests_ >= budget_ || root.visits >= kMaxVisits) return false;
    return !is_proven(root.status()) || (distance(root) > 1 && root.num_children < root.num_edges);
  }

  // It at most doubles the tree. A search that may end at any moment counts on no more visits.
  std::uint32_t wave_size(const Watch& watch) const {
    const std::uint64_t visits = tree().root().visits;
    const std::uint64_t left = watch.timed() || budget_ == kUnlimited ? 0 : budget_ - simulations_;
    return 1 + static_cast<std::uint32_t>(std::min(visits, (visits + left) / kVisitsPerLeaf));
  }

  // Runs a wave's descents.
  void gather(const Site& site, std::uint32_t quota) {
    Workspace& workspace = site.workspace;
    quota = std::min(quota, wave_size(site.watch));
    std::size_t wasted = 0;
    for (std::uint32_t descents = 0; descents < 2 * quota && requests_ < quota && wants_more();
         ++descents) {
      if ((tree().stores_states() || ++workspace.unwatched % kDescentsPerLook == 0) &&
          site.watch.check())
        break;
      const std::size_t begin = paths_.size();
      const auto path = [&] { return Path(paths_).subspan(begin); };
      Reached reached{};
      try {
        reached = simulator_.descend(paths_, !flights_.empty(), workspace);
        if (reached == Reached::leaf) evaluate(site, workspace.state.data(), path());
      } catch (...) {
        simulator_.retreat(path(), workspace);
        paths_.resize(begin);
        rethrow_at(workspace.moves);
      }
      if (reached == Reached::leaf && !simulator_.setup.rollouts) continue;
      if (reached == Reached::collision && Rule::kPassesCollisions) {
        // It keeps its visits for the rest of the wave, and so turns later descents elsewhere.
        flights_.emplace_back(paths_.size(), kCollision);
        wasted += path().size();
        if (wasted > (std::size_t{kWastedSteps} * quota) + (paths_.size() / 2)) break;
        continue;
      }
      if (reached == Reached::end || reached == Reached::known)
        simulator_.finish(path(), reached, workspace);
      const bool blocked = reached >= Reached::collision;
      if (blocked) simulator_.retreat(path(), workspace);
      paths_.resize(begin);
      if (reached == Reached::full && flights_.empty()) make_room(site.watch);
      if (blocked) break;
      ++simulations_;
      stalled_ = false;
    }
  }

  // Rolls out and backs up the leaf in the workspace, or puts it in flight.
  void evaluate(const Site& site, const void* state, Path path) {
    Workspace& workspace = site.workspace;
    if (simulator_.setup.rollouts) {
      simulator_.roll_out(state, workspace);
      simulator_.expand(path, nullptr, workspace);
      return;
    }
    site.batch.put(site.first_slot + requests_, state, workspace.position);
    flights_.emplace_back(paths_.size(), requests_++);
  }

  void absorb(const Site& site) {
    if (flights_.empty()) return;
    const bool is_root = awaits_root();
    for (; absorbed_ < flights_.size(); ++absorbed_) {
      const std::uint32_t leaf = flights_[absorbed_].leaf;
      if (leaf == kCollision) {
        simulator_.retreat(path_of(absorbed_), site.workspace);
        continue;
      }
      const Answer answer = site.batch.answer(site.first_slot + leaf);
      try {
        simulator_.expand(path_of(absorbed_), &answer, site.workspace);
      } catch (const EvaluatorError&) {
        rethrow_at(simulator_.moves_of(path_of(absorbed_), site.workspace));
      }
      simulations_ += is_root ? 0 : 1;
      stalled_ = false;
    }
    forget_flights();
    if (is_root) simulator_.prepare_root(budget_);
  }

  [[noreturn]] static void rethrow_at(std::span<const Action> moves) {
    try {
      throw;
    } catch (PositionError& error) {
      error.prepend(moves);
      throw;
    }
  }

  void make_room(Watch& watch) {
    if (stalled_) refuse_memory();
    recycle(tree(), watch);
    stalled_ = true;
  }

  [[noreturn]] void refuse_memory() const {
    throw std::invalid_argument(text("memory leaves ", tree().limit(),
                                     " bytes for each tree, too few for this game's positions: "
                                     "raise it, or search fewer states at once"));
  }

  // Takes over the state in `copy`, unless it throws.
  void take_root(Slot& copy, std::span<const Action> played, Workspace& workspace) {
    if (position_.player == kTerminal) throw GameError("the game is over in the state to search");
    if (position_.player == kChance) {
      throw GameError("the state to search is a chance state: apply an outcome to it first");
    }
    const std::vector<RootMove>& moves = simulator_.root.moves;
    for (std::size_t i = 0; i < moves.size(); ++i) {
      tree().edges(tree().root())[i] = Edge(moves[i].action, moves[i].prior);  // without its noise
    }
    const void* old = simulator_.root_state.data();
    if (!tree().empty() &&
        (played.empty() ? reroot_at(tree(), game(), old, copy.data(), position_, workspace)
                        : reroot_after(tree(), played, position_, workspace))) {
      tree().restock(position_, copy.data());
      simulator_.root.moves.clear();
    } else {
      clear();
      if (!tree().plant(position_, copy.data())) refuse_memory();
    }
    simulator_.root_state = copy;
  }

  void request_root(const Site& site) {
    simulator_.enter(tree().root());
    site.workspace.position = position_;
    evaluate(site, simulator_.root_state.data(), {});
    if (simulator_.setup.rollouts) simulator_.prepare_root(budget_);
  }

  std::uint64_t budget_ = 0;
  std::uint64_t simulations_ = 0;
  std::uint32_t requests_ = 0;  // flights that are not collisions
  std::uint32_t absorbed_ = 0;
  bool stalled_ = false;  // no simulation has ended since the tree was recycled
  std::vector<Flight> flights_;
  std::vector<std::uint32_t> paths_;  // of the flights, end to end
  Simulator<Layout, Rule> simulator_;
  Position position_;  // the root's
};

}  // namespace quickwood
