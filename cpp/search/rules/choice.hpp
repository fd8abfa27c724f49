// A node as a selection rule sees it.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "search/lanes.hpp"
#include "search/layout.hpp"

namespace quickwood {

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

// The least span that a model's values are divided by: mctx's epsilon.
inline constexpr double kLeastModelSpan = 1e-8;

// Values are for the player to move at the node.
//
// A rule answers with a child's index, or with `node.num_children` for the best unvisited edge,
// which lies at that index. It scores in the game's own units, and multiplies its exploration term
// by `span`: that is its paper's formula on Q normalised to [0, 1].
template <class Layout>
struct Choice {
  using Real = typename Layout::Real;

  struct Scan {
    Argmax<Real> argmax;
    Real visited_mass = 0;  // of the prior
  };

  // Finds the child with the highest mean plus `exploration(prior, visits)`, which must take
  // numbers and Floats alike. A proven move has nothing left to teach, and is not taken.
  template <class Exploration>
  Scan scan(Exploration exploration) const {
    constexpr bool kCompact = std::is_same_v<Layout, Compact>;
    if constexpr (kCompact) return scan_lanes(exploration);
    Scan scan;
    for (std::uint32_t i = 0; !kCompact && i < node.num_children; ++i) {
      const double prior = edges[i].prior();
      scan.visited_mass += prior;
      if (is_proven(children[i].status())) continue;
      scan.argmax.offer(
          i, children[i].mean + exploration(prior, static_cast<double>(children[i].visits)));
    }
    return scan;
  }

  const typename Layout::Node& node;
  const typename Layout::Node* children;
  const typename Layout::Edge* edges;
  std::uint32_t visits;  // the node's, before this simulation; its own evaluation is the first
  Real value;            // the node's mean
  Real raw;              // the evaluator's value, if the rule keeps it
  Real span;
  Real lowest;  // of the values seen in the tree, where those make the span

 private:
  // It reads up to three nodes past the last child, which the arena allows for.
  template <class Exploration>
  Scan scan_lanes(Exploration exploration) const {
    Floats best = Floats{} - std::numeric_limits<float>::infinity();
    Floats index{};
    Floats mass{};
    Floats numbers{0, 1, 2, 3};
    const Floats count = Floats{} + static_cast<float>(node.num_children);
    for (std::uint32_t i = 0; i < node.num_children; i += kLanes, numbers += kLanes) {
      const auto row = [&](std::uint32_t lane) { return load_lanes<Ints>(children + i + lane); };
      const Ints front01 = __builtin_shufflevector(row(0), row(1), 0, 4, 1, 5);
      const Ints front23 = __builtin_shufflevector(row(2), row(3), 0, 4, 1, 5);
      const Ints back01 = __builtin_shufflevector(row(0), row(1), 2, 6, 3, 7);
      const Ints back23 = __builtin_shufflevector(row(2), row(3), 2, 6, 3, 7);
      const Ints real = numbers < count;
      const auto mean =
          std::bit_cast<Floats>(__builtin_shufflevector(front01, front23, 0, 1, 4, 5) & real);
      const Ints counts = __builtin_shufflevector(front01, front23, 2, 3, 6, 7) & real;
      const Ints status = __builtin_shufflevector(back01, back23, 2, 3, 6, 7) >> 25;
      const auto prior =
          Compact::Edge::unpack<Floats>(load_lanes<Words>(edges + i) & std::bit_cast<Words>(real));
      const Floats score = mean + exploration(prior, __builtin_convertvector(counts, Floats));
      const Ints better = real & (status < static_cast<int>(Status::proven)) & (score > best);
      best = better ? score : best;
      index = better ? numbers : index;
      mass += prior;
    }
    const Floats top = largest(best);
    const Floats first = -largest(best == top ? -index : -count);
    return {{static_cast<std::uint32_t>(static_cast<int>(first[0])), top[0]}, sum(mass)[0]};
  }
};

}  // namespace quickwood
