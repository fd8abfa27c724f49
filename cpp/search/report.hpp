// Reads a finished search's result from its tree.
#pragma once

#include <algorithm>
#include <span>

#include "search/root.hpp"
#include "search/simulator.hpp"

namespace quickwood {

// The index of the child with the most visits, unless a proof is as good.
template <class Simulator>
std::uint32_t main_child(const Simulator& simulator, const typename Simulator::Node& node) {
  using Node = typename Simulator::Node;
  const std::span<const Node> children(simulator.tree.children(node), node.num_children);
  const Node* next = &*std::ranges::max_element(children, {}, [](const Node& child) {
    return std::pair(child.status() != Status::lost, child.visits);
  });
  const Node* proof =
      simulator.solver().is_chance(node) ? nullptr : simulator.solver().best_proof(node);
  if (proof != nullptr && (is_proven(node.status()) ||
                           (proof->status() != Status::lost && proof->mean >= next->mean))) {
    next = proof;
  }
  return static_cast<std::uint32_t>(next - children.data());
}

// Chance outcomes are included.
template <class Simulator>
void extend_line(const Simulator& simulator, const typename Simulator::Node* node,
                 std::vector<Action>& line) {
  while (node->num_children > 0) {
    const std::uint32_t index = main_child(simulator, *node);
    line.push_back(simulator.tree.edges(*node)[index].action());
    node = &simulator.tree.children(*node)[index];
  }
}

template <class Simulator>
Analysis report(Simulator& simulator, const Position& position, double temperature) {
  const auto& node = simulator.tree.root();
  const auto choice = simulator.choice_at(node, node);
  std::vector<RootMove>& moves = simulator.root.moves;
  for (std::uint32_t i = 0; i < moves.size(); ++i) {
    moves[i].q = choice.value;
    if (i >= node.num_children || choice.children[i].visits == 0) continue;
    const auto& child = choice.children[i];
    moves[i].visits = child.visits;
    moves[i].q = child.mean + 0.0;  // never -0
    moves[i].status =
        simulator.solver().is_delayed_loss(child, node) ? Status::lost : child.status();
    moves[i].distance = distance(child);
  }
  simulator.rule.rate(choice, simulator.root);

  Analysis analysis;
  analysis.actions = position.actions;
  analysis.proven = is_proven(node.status());
  analysis.nodes = simulator.tree.size();
  const auto [chosen, likeliest] = choose_move(moves, temperature, simulator.random, analysis);
  analysis.values.resize(simulator.setup.scoring.width);
  const bool visited = moves[likeliest].visits > 0;
  simulator.values().read(visited ? choice.children[likeliest] : node, node,
                          analysis.values.data());
  if (visited) simulator.values().lift(choice.children[likeliest], node, analysis.values.data());
  analysis.line = {analysis.action};
  if (chosen < node.num_children) extend_line(simulator, &choice.children[chosen], analysis.line);
  return analysis;
}

}  // namespace quickwood
