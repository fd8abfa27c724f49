// Reads and writes a node's value, in any layout.
//
// A value is the reward still to come at a node (see Scoring). A Compact node holds it as its
// `mean`, up to sign. A General node holds it in its header, and its `mean` is derived from that.
// So is a Model node's, whose value is for the player to move there.
// The root is passed as its own parent.
#pragma once

#include <algorithm>
#include <cstdint>

#include "search/scoring.hpp"

namespace quickwood {

template <class Tree>
struct Values {
  using Node = typename Tree::Node;
  using Real = typename Tree::Real;
  static constexpr bool kGeneral = Tree::Layout::kGeneral;
  static constexpr bool kModel = Tree::Layout::kModel;

  // Turns a value at `node` into one at its parent.
  void lift(const Node& node, const Node& parent, double* value) const {
    if constexpr (kGeneral) {
      for (std::size_t i = 0; i < tree.scoring().width; ++i) {
        value[i] =
            tree.returns(node)[i] - tree.returns(parent)[i] + (discount(node, parent) * value[i]);
      }
    } else if constexpr (kModel) {
      value[0] = node.reward + (node.discount * value[0]);
    }
  }

  void read(const Node& node, const Node& parent, double* value) const {
    if constexpr (kGeneral) {
      std::copy_n(tree.value(node), tree.scoring().width, value);
    } else if constexpr (kModel) {
      value[0] = node.value;
    } else {
      value[0] = sign(parent) * node.mean;
    }
  }

  void write(Node& node, const Node& parent, const double* value) const {
    if constexpr (kGeneral) {
      std::copy_n(value, tree.scoring().width, tree.value(node));
      derive_mean(node, parent);
    } else if constexpr (kModel) {
      node.mean = node.value = value[0];
      lift(node, parent, &node.mean);
    } else {
      node.mean = static_cast<float>(sign(parent) * value[0]);
    }
  }

  // Averages in the `count`th value.
  void average(Node& node, const Node& parent, const double* value, std::uint32_t count) const {
    if constexpr (kGeneral) {
      double* const mean = tree.value(node);
      for (std::size_t i = 0; i < tree.scoring().width; ++i)
        mean[i] += (value[i] - mean[i]) / count;
      derive_mean(node, parent);
    } else if constexpr (kModel) {
      const double mean = node.value + ((value[0] - node.value) / count);
      write(node, parent, &mean);
    } else {
      const double mean = node.mean;
      node.mean = Tree::Layout::round(mean + (((sign(parent) * value[0]) - mean) / count), count);
    }
  }

  // The node's value for its own player.
  Real own(const Node& node, const Node& parent) const {
    if constexpr (kGeneral) {
      return tree.scoring().view(tree.value(node), node.player);
    } else if constexpr (kModel) {
      return node.value;
    } else {
      return node.player == parent.player ? node.mean : -node.mean;
    }
  }

  double so_far(const Node& node, int player) const {
    if constexpr (kGeneral) return tree.scoring().view(tree.returns(node), player);
    return 0;
  }

  const Tree& tree;

 private:
  static double sign(const Node& node) { return 1 - (2 * static_cast<int>(node.player)); }
  double discount(const Node& node, const Node& parent) const {
    const Scoring& scoring = tree.scoring();
    return ends_move(parent.player, node.player, scoring.discount_after_chance) ? scoring.discount
                                                                                : 1;
  }
  void derive_mean(Node& node, const Node& parent) const {
    const int player = parent.player;
    node.mean = so_far(node, player) - so_far(parent, player) +
                (discount(node, parent) * tree.scoring().view(tree.value(node), player));
  }
};

}  // namespace quickwood
