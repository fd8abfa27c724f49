// Proves exact values (MCTS-Solver, Winands et al. 2008), by max-n and expectimax.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "search/layout.hpp"
#include "search/values.hpp"

namespace quickwood {

// Orders proven moves: by value, and then the quickest, or the slowest where it is a loss.
inline bool is_better_proof(double value, std::uint32_t moves, double other,
                            std::uint32_t other_moves) {
  if (value != other) return value > other;
  return value < 0 ? moves > other_moves : moves < other_moves;
}

template <class Tree>
struct Solver {
  using Node = typename Tree::Node;

  // Records that `value` is exact.
  void settle(Node& node, const Node& parent, const double* value, std::uint32_t moves) const {
    values.write(node, parent, value);
    const bool lost = !is_chance(parent) && node.mean <= nudged(reach(parent).low, 1);
    node.set(lost ? Status::lost : Status::proven);
    node.in_flight = static_cast<std::uint16_t>(std::min(moves, Tree::Layout::kMaxDistance));
  }

  // Tries to prove `node` from its children, and on success leaves its exact value in `value`.
  bool prove(Node& node, const Node& parent, double* value) const {
    if constexpr (Tree::Layout::kGeneral) {
      if (is_chance(node)) return prove_chance(node, parent, value);
    }
    const Node* best = best_proof(node);
    if (!is_complete(node) && best->mean < nudged(reach(node).high, -1)) {
      if (best->status() != Status::lost) node.set(Status::hedged);
      return false;
    }
    values.read(*best, node, value);
    values.lift(*best, node, value);
    settle(node, parent, value, distance(*best) + 1);
    return true;
  }

  // Simulations never take a proven move, since they would learn nothing. So that the moves taken
  // in its place do not drag the node down, `value` is the proven one whenever that is better.
  void hedge(const Node& node, const Node& taken, double* value) const {
    const Node& best = *best_proof(node);
    if (best.mean <= taken.mean) return;
    values.read(best, node, value);
    values.lift(best, node, value);
  }

  // Null if no child is proven.
  const Node* best_proof(const Node& node) const {
    const Node* best = nullptr;
    for (const Node& child : children(node)) {
      if (is_proven(child.status()) &&
          (!best || is_better_proof(child.mean, distance(child), best->mean, distance(*best)))) {
        best = &child;
      }
    }
    return best;
  }

  // Whether `child` is proven to end in the worst result, which only a discount softens.
  bool is_delayed_loss(const Node& child, const Node& node) const {
    if (child.status() != Status::proven) return false;
    const double worst =
        reach(node).low * std::pow(values.tree.scoring().discount, distance(child));
    return child.mean >= nudged(worst, -1) && child.mean <= nudged(worst, 1);
  }

  static bool is_chance(const Node& node) {
    if constexpr (Tree::Layout::kGeneral) return node.player == kChance;
    return false;
  }

  Values<Tree> values;

 private:
  std::span<const Node> children(const Node& node) const {
    return {values.tree.children(node), node.num_children};
  }

  Bounds reach(const Node& node) const {
    return values.tree.scoring().reach(values.so_far(node, node.player));
  }

  // A bound, moved inwards by the rounding that a value may have met.
  static double nudged(double bound, double direction) {
    constexpr double kRounding = Tree::Layout::kGeneral ? 1e-12 : 1e-7;
    return std::isfinite(bound) ? bound + (direction * kRounding * std::abs(bound)) : bound;
  }

  bool is_complete(const Node& node) const {
    return node.num_children == node.num_edges &&
           std::ranges::all_of(children(node), is_proven, &Node::status);
  }

  bool prove_chance(Node& node, const Node& parent, double* value) const {
    if (node.sampled || !is_complete(node)) return false;
    std::vector<double> sum(values.tree.scoring().width);
    double mass = 0;
    std::uint32_t longest = 0;
    for (std::uint32_t index = 0; index < node.num_children; ++index) {
      const Node& child = children(node)[index];
      const double probability = values.tree.edges(node)[index].prior();
      values.read(child, node, value);
      values.lift(child, node, value);
      for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += probability * value[i];
      mass += probability;
      longest = std::max(longest, distance(child));
    }
    for (std::size_t i = 0; i < sum.size(); ++i) value[i] = sum[i] / mass;
    settle(node, parent, value, longest);
    return true;
  }
};

}  // namespace quickwood
