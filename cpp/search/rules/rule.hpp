// What the selection rules share. A rule picks the move that a simulation takes at a player's node.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "search/root.hpp"
#include "search/rules/choice.hpp"

namespace quickwood {

// The answer of a rule that needs the simulations in flight before it can go on.
inline constexpr std::uint32_t kWait = std::numeric_limits<std::uint32_t>::max();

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
  static constexpr bool kPassesCollisions = true;

  bool normalises = true;  // else exploration is weighed against Q in the game's own units

  // Whether unvisited moves are tried in random order, and not by their priors.
  static bool shuffles(bool rollouts) { return rollouts; }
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
