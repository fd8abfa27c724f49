// What the selection rules share. A rule picks the move that a simulation takes at a player's node.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "search/layout.hpp"
#include "search/root.hpp"

namespace quickwood {

// A node as a rule sees it. Values are for the player to move there.
//
// A rule answers with a child's index, or with `node.num_children` for the best unvisited edge,
// which lies at that index. It scores in the game's own units, and multiplies its exploration term
// by `span`: that is its paper's formula on Q normalised to [0, 1].
template <class Layout>
struct Choice {
  using Real = typename Layout::Real;

  // A proven move is not explored, and one that is lost is not taken.
  Real score(std::uint32_t index, Real exploration) const {
    const auto& child = children[index];
    if (!is_proven(child.status())) [[likely]]
      return child.mean + exploration;
    return child.status() == Status::lost ? std::numeric_limits<Real>::lowest() : child.mean;
  }

  const typename Layout::Node& node;
  const typename Layout::Node* children;
  const typename Layout::Edge* edges;
  std::uint32_t visits;  // the node's, before this simulation; its own evaluation is the first
  Real value;            // the node's mean
  Real raw;              // the evaluator's value, if the rule keeps it
  Real span;
};

// The answer of a rule that needs the simulations in flight before it can go on.
inline constexpr std::uint32_t kWait = std::numeric_limits<std::uint32_t>::max();

// Keeps the first of the highest scores, without a branch.
template <class Real>
struct Argmax {
  void offer(std::uint32_t candidate, Real score) {
    index = score > best ? candidate : index;
    best = score > best ? score : best;
  }
  std::uint32_t index = 0;
  Real best = -std::numeric_limits<Real>::infinity();
};

// A function of a node's visits, tabulated for the counts that most nodes have.
template <class Function>
class VisitTable {
 public:
  explicit VisitTable(Function function) : function_(function) {
    for (std::uint32_t visits = 0; visits < kSize; ++visits) table_[visits] = function_(visits);
  }
  float operator()(std::uint32_t visits) const {
    return visits < kSize ? table_[visits] : function_(visits);
  }

 private:
  static constexpr std::uint32_t kSize = 1024;
  Function function_;
  std::vector<float> table_ = std::vector<float>(kSize);
};

// A rule has `select(choice)`, and hides whichever of these defaults do not suit it.
struct BasicRule {
  static constexpr bool kKeepsRaw = false;
  static constexpr bool kFollowsPriors = true;  // else unvisited moves are tried in random order
  static constexpr bool kPassesCollisions = true;

  static float prior_temperature() { return 1; }

  static void prepare(Root& root, Random& /*random*/) {
    for (RootMove& move : root.moves) move.urgency = move.prior;
  }

  template <class Layout>
  static void rate(const Choice<Layout>& /*choice*/, Root& root) {
    for (RootMove& move : root.moves) {
      move.weight = move.visits;
      move.merit = {move.visits, move.visits > 0 ? move.q : move.prior};
    }
  }
};

}  // namespace quickwood
