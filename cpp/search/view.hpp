// Shows one position of a tree and its moves, for callers that walk the tree.
#pragma once

#include <stdexcept>

#include "search/report.hpp"

namespace quickwood {

template <class Simulator>
NodeView view_of(const Simulator& simulator, const typename Simulator::Node& node,
                 const typename Simulator::Node& parent) {
  const Scoring& scoring = simulator.setup.scoring;
  NodeView view{.visits = node.visits, .q = node.mean + 0.0, .exact = is_settled(node.status())};
  std::vector<double> value(scoring.width);
  simulator.values().read(node, parent, value.data());
  for (int seat = 0; std::cmp_less(seat, scoring.num_players); ++seat) {
    view.returns.push_back(simulator.values().so_far(node, seat) +
                           scoring.view(value.data(), seat));
  }
  if (&node == &parent) view.q = simulator.values().own(node, node);
  if (simulator.tree.stores_states() && simulator.tree.stored(node).bytes != 0) {
    view.state = simulator.state_at(node);
  }
  return view;
}

template <class Simulator>
Family family_at(const Simulator& simulator, Path path) {
  const auto& tree = simulator.tree;
  const auto* node = &tree.root();
  const auto* parent = node;
  for (const std::uint32_t index : path) {
    if (index >= node->num_children) throw std::out_of_range("the tree has no such position");
    parent = std::exchange(node, &tree.children(*node)[index]);
  }
  Family family{.node = view_of(simulator, *node, *parent)};
  const std::uint32_t count = simulator.is_sampled(*node) ? node->num_children : node->num_edges;
  for (std::uint32_t i = 0; i < count; ++i) {
    NodeView& child = family.children.emplace_back();
    if (i < node->num_children) child = view_of(simulator, tree.children(*node)[i], *node);
    child.action = tree.edges(*node)[i].action();
    child.prior = tree.edges(*node)[i].prior();
  }
  if (node->num_children > 0) family.best = main_child(simulator, *node);
  return family;
}

}  // namespace quickwood
