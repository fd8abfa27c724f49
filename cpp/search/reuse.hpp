// Finds a state in a tree that an earlier search grew.
#pragma once

#include <algorithm>
#include <deque>
#include <queue>
#include <utility>
#include <vector>

#include "search/search.hpp"
#include "search/values.hpp"

namespace quickwood {

// A guard against a game whose equality leaves out something that matters.
template <class Tree>
bool describes(const Tree& tree, const typename Tree::Node& node, const Position& position) {
  if (static_cast<int>(node.player) != position.player) return false;
  if constexpr (Tree::Layout::kGeneral) {
    const std::span returns(tree.returns(node), tree.scoring().width);
    if (!std::equal(returns.begin(), returns.end(), position.returns.begin())) return false;
  }
  std::vector<Action> held(node.num_edges);
  for (std::size_t i = 0; i < held.size(); ++i) held[i] = tree.edges(node)[i].action();
  std::vector<Action> legal = position.actions;
  std::ranges::sort(held);
  std::ranges::sort(legal);
  return held == legal;
}

// Makes the child `node` of `parent` the root, and drops the rest.
template <class Tree>
void reroot(Tree& tree, typename Tree::Node& node, const typename Tree::Node& parent,
            double* value) {
  if (&node == &tree.root()) return;
  const Values<Tree> values{tree};
  values.read(node, parent, value);
  tree.promote(node);
  values.write(tree.root(), tree.root(), value);
  tree.compact([](const auto&) { return true; });
}

// Reroots the tree after `moves`, and returns whether it reaches that far.
template <class Tree>
bool reroot_after(Tree& tree, std::span<const Action> moves, const Position& position,
                  Workspace& workspace) {
  auto* node = &tree.root();
  auto* parent = node;
  for (const Action move : moves) {
    const std::span edges(tree.edges(*node), node->num_children);
    const auto edge = std::ranges::find(edges, move, &Tree::Edge::action);
    if (edge == edges.end()) return false;
    parent = std::exchange(node, &tree.children(*node)[edge - edges.begin()]);
  }
  if (!describes(tree, *node, position)) return false;
  reroot(tree, *node, *parent, workspace.value.data());
  return true;
}

// Reroots the tree at `state`, and returns whether it was found. It looks two moves deep, and
// then at the most visited nodes, up to a small part of the work that grew the tree.
template <class Tree>
bool reroot_at(Tree& tree, const Game& game, const void* root_state, const void* state,
               const Position& position, Workspace& workspace) {
  using Node = typename Tree::Node;
  struct Candidate {
    bool operator<(const Candidate& other) const {
      return std::pair(depth <= 2, node->visits) < std::pair(other.depth <= 2, other.node->visits);
    }
    Node* node;
    const Node* parent;
    const void* parent_state;
    Action action;
    std::uint32_t depth;
  };

  std::priority_queue<Candidate> candidates;
  std::deque<Slot> replayed;
  candidates.push({&tree.root(), &tree.root(), nullptr, 0, 0});
  for (std::size_t looks = 0; !candidates.empty(); ++looks) {
    const Candidate next = candidates.top();
    if (next.depth > 2 && looks > 1024 + (tree.size() / 64)) break;
    candidates.pop();
    Node& node = *next.node;
    const void* held = root_state;
    if (tree.stores_states()) {
      held = static_cast<const void*>(&tree.stored(node).slot);
    } else if (next.depth > 0) {
      void* slot = replayed.emplace_back(game).data();
      game.advance(next.parent_state, {&next.action, 1}, slot, workspace.position);
      held = slot;
    }
    if (static_cast<int>(node.player) == position.player && game.same(state, held) &&
        describes(tree, node, position)) {
      reroot(tree, node, *next.parent, workspace.value.data());
      return true;
    }
    for (std::uint32_t i = 0; i < node.num_children; ++i) {
      Node& child = tree.children(node)[i];
      if (child.num_edges == 0) continue;  // finished or pruned
      candidates.push({&child, &node, held, tree.edges(node)[i].action(), next.depth + 1});
    }
  }
  return false;
}

}  // namespace quickwood
