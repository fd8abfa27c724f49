// Makes room in a full tree.
#pragma once

#include <array>
#include <cstddef>

#include "search/arena.hpp"
#include "search/layout.hpp"
#include "search/watch.hpp"

namespace quickwood {

// Prunes proven subtrees and the least visited ones, to half of the memory. A pruned node keeps
// its statistics and any proof, so what was learnt below it still steers the search.
//
// A large tree takes a second, so `watch` is polled. If that throws, the tree is still sound.
template <class Tree>
void recycle(Tree& tree, Watch& watch) {
  using Node = typename Tree::Node;
  const std::size_t stub = tree.block_bytes(0, 0);
  // What keeping a node's block costs beyond pruning it.
  const auto cost = [&](const Node& node) {
    return tree.block_bytes(node) - stub + (stub * node.num_children) +
           (tree.stores_states() ? tree.stored(node).bytes : 0);
  };

  // No simulation goes below a proven node again.
  const auto is_spent = [&](const Node& node) {
    return is_proven(node.status()) && &node != &tree.root();
  };

  auto poll = [&watch, count = std::uint16_t{0}]() mutable {
    if (++count == 0) watch.check();
  };

  std::array<std::size_t, kNumClasses> costs{};  // by class of visits
  tree.walk(tree.root(), [&](const Node& node) {
    poll();
    if (is_spent(node)) return false;
    costs[class_of(node.visits)] += cost(node);
    return true;
  });
  std::size_t spare = tree.limit() / 2;
  std::size_t border = kNumClasses - 1;
  for (; border > 0 && costs[border] <= spare; --border) spare -= costs[border];

  // No child has more visits than its parent, so every node above the border is reached.
  tree.compact([&](const Node& node) {
    poll();
    if (is_spent(node)) return false;
    const std::size_t rank = class_of(node.visits);
    if (rank != border) return rank > border;
    const bool kept = cost(node) <= spare || &node == &tree.root();
    if (kept) spare -= std::min(spare, cost(node));
    return kept;
  });
}

}  // namespace quickwood
