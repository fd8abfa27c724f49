// Picks an outcome at a chance node, so that the node's mean tends to the expectation.
#pragma once

#include <cstdint>
#include <utility>

#include "search/layout.hpp"
#include "search/rules/rule.hpp"

namespace quickwood {

// Listed outcomes are drawn along a golden-ratio sequence from a random start, so their counts
// follow their probabilities far more closely than those of independent draws.
inline std::uint32_t select_listed(General::Node& node, General::Edge* edges, Random& random) {
  const auto restart = [&] { node.phase = static_cast<std::uint16_t>(random()); };
  if (node.num_children == 0) restart();
  node.phase = static_cast<std::uint16_t>(node.phase + 40503);
  double left = (node.phase + random.uniform()) / 65536;
  std::uint32_t index = 0;
  for (; index + 1 < node.num_edges; ++index) {
    left -= edges[index].prior();
    if (left < 0) break;
  }
  if (index < node.num_children) return index;
  std::swap(edges[index], edges[node.num_children]);
  restart();  // the order of the edges now depends on the phase
  return node.num_children;
}

// Progressive widening (Couetoux et al. 2011): sqrt(visits) seeds, which share the visits evenly.
inline std::uint32_t select_sampled(const General::Node& node, const General::Node* children) {
  const std::uint64_t count = node.num_children;
  if (count * count <= node.visits) return node.num_children;
  Argmax<double> fewest;
  for (std::uint32_t i = 0; i < count; ++i)
    fewest.offer(i, -static_cast<double>(children[i].visits));
  return fewest.index;
}

}  // namespace quickwood
