// The search of one tree, as the forest drives it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "quickwood/game.hpp"
#include "search/root.hpp"
#include "search/rules/gumbel.hpp"
#include "search/rules/puct.hpp"
#include "search/rules/uct.hpp"
#include "search/scoring.hpp"
#include "search/watch.hpp"

namespace quickwood {

class Batch;

using AnyRule = std::variant<Uct, Puct, Gumbel>;

// A node counts its simulations in flight in 8 bits, and each leaf may bring one collision.
inline constexpr std::uint32_t kMaxLeaves = 127;
inline constexpr std::uint32_t kMaxVisits = 2'000'000'000;

// Ways in which the games of other libraries differ from ours. They need stored states.
struct Quirks {
  bool noisy_ends = false;  // the move that ends the game may give another reward each time
  // If set, a new position lists more actions than are legal, and this gives the legal ones in
  // rising order when a simulation first goes on from there. Most positions never need them.
  std::function<std::vector<Action>(const void* state)> deferred_actions = {};
};

// What all the trees of a forest share.
struct Setup {
  const Game& game;
  Scoring scoring;
  AnyRule rule;
  bool solve;
  bool rollouts;
  std::uint32_t rollouts_per_leaf;
  Quirks quirks;
};

// A position, with the move that leads to it. An untried move has no visits and no returns.
struct NodeView {
  Action action = 0;
  float prior = 0;
  std::uint32_t visits = 0;
  double q = 0;
  bool exact = false;
  std::vector<double> returns = {};  // so far and still to come, by seat
  const void* state = nullptr;       // if the tree stores it
};

struct Family {
  NodeView node;
  std::vector<NodeView> children = {};
  std::uint32_t best = 0;
};

// Room for a game's state.
class Slot {
 public:
  explicit Slot(const Game& game) : words_((game.state_size() + 7) / 8) {}
  void* data() { return words_.data(); }
  const void* data() const { return words_.data(); }

 private:
  std::vector<std::uint64_t> words_;
};

// A thread's scratch memory, which stays in its cache from one tree to the next.
struct alignas(128) Workspace {
  explicit Workspace(const Setup& setup) : state(setup.game), value(setup.scoring.num_players) {}

  Slot state;
  Position position;
  std::vector<Action> moves;  // from the root
  std::size_t replayed = 0;   // how many of them `state` has had
  std::vector<void*> trail;   // the nodes from the root to a leaf
  std::vector<double> value;
  std::vector<Floats> weights;
  std::uint32_t unwatched = 0;  // descents since the last look at the watch
};

class Search {
 public:
  virtual ~Search() = default;

  // Empties the tree, and gives it a new random stream.
  virtual void reset(std::uint64_t seed) = 0;
  virtual void clear() = 0;
  // Begins a search of `state`, from its subtree if the tree holds one. `moves` lead there from
  // the last root; without them, it is looked for.
  virtual void start(const void* state, std::uint64_t simulations, Workspace& workspace,
                     std::span<const Action> moves = {}) = 0;

  // Backs up the answers in the slots of `batch` from `first_slot` on. Then it simulates until it
  // has new leaves for those slots, and returns their number: at most `quota`, and 0 if it has
  // nothing to ask after a while.
  virtual std::uint32_t step(Batch& batch, std::size_t first_slot, std::uint32_t quota,
                             Watch& watch, Workspace& workspace) = 0;
  // Takes back the simulations in flight.
  virtual void cancel(Workspace& workspace) = 0;
  // Ask the processor for what the next step needs. The second reads what the first fetches.
  virtual void prefetch_self() const = 0;
  virtual void prefetch_tree() const = 0;

  // Calls `visit` on each stored state.
  virtual void visit_states(const std::function<void(const void*)>& visit) const = 0;

  virtual bool awaits_root() const = 0;
  virtual bool done() const = 0;
  // `halted_by` is the reason to give if the search is not done.
  virtual Analysis analyse(double temperature, Stop halted_by) = 0;

  // `path` is child indices from the root, which must have been evaluated.
  virtual Family family(std::span<const std::uint32_t> path) const = 0;

  // Appends the legal actions of a leaf in flight, and returns its player.
  virtual int describe(std::uint32_t leaf, std::vector<Action>& actions) const = 0;
  virtual const void* state_of(std::uint32_t leaf, Workspace& workspace) const = 0;
};

std::unique_ptr<Search> make_search(const Setup& setup, std::size_t memory);

}  // namespace quickwood
