// A tree's structure: its nodes, their blocks, and the memory that they may take.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "quickwood/game.hpp"
#include "search/arena.hpp"
#include "search/layout.hpp"
#include "search/scoring.hpp"

namespace quickwood {

// Child indices from the root. Unlike pointers, they hold while blocks move.
using Path = std::span<const std::uint32_t>;

// A block's header has these parts, each only where it is needed:
//
//   raw      the evaluator's value, for the player to move   if the rule asks for it, unless Model
//   returns  the rewards so far                              General
//   value    the mean reward still to come, or the exact one General
//   stored   the state, and the bytes charged for it         if the game stores states
template <class L>
class Tree {
 public:
  using Layout = L;
  using Node = typename Layout::Node;
  using Edge = typename Layout::Edge;
  using Real = typename Layout::Real;
  using Memory = Arena<Layout::kWord>;

  struct Stored {
    void* slot;
    std::size_t bytes;  // 0 where there is no state
  };

  // `memory` covers the arena, the stored states and the marks of a compaction.
  Tree(const Game& game, const Scoring& scoring, bool keeps_raw, std::size_t memory)
      : game_(game),
        scoring_(scoring),
        limit_(std::min(memory - (memory / 16), Memory::kMaxBytes)),
        returns_at_(keeps_raw && !Layout::kModel ? sizeof(Real) : 0),
        stores_(game.stores_states()) {
    header_ = returns_at_ + (Layout::kGeneral ? 2 * scoring.width * sizeof(double) : 0) +
              (stores_ ? sizeof(Stored) : 0);
  }
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  ~Tree() { clear(); }

  const Scoring& scoring() const { return scoring_; }
  bool stores_states() const { return Layout::kGeneral && stores_; }
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  std::size_t limit() const { return limit_; }

  Node& root() const { return *part<Node>(0, 0); }
  Edge* edges(const Node& node) const { return part<Edge>(node.block, header_); }
  Node* children(const Node& node) const {
    return part<Node>(node.block, header_ + (sizeof(Edge) * node.num_edges));
  }
  Node& at(Path path) const {
    Node* node = &root();
    for (const std::uint32_t index : path) node = &children(*node)[index];
    return *node;
  }
  auto& raw(const Node& node) const {
    if constexpr (Layout::kModel) {
      return node.raw;
    } else {
      return *part<Real>(node.block, 0);
    }
  }
  double* returns(const Node& node) const { return part<double>(node.block, returns_at_); }
  double* value(const Node& node) const { return returns(node) + scoring_.width; }
  Stored& stored(const Node& node) const {
    return *part<Stored>(node.block, header_ - sizeof(Stored));
  }

  // Asks the processor for the start of a block, which is all of a narrow node's.
  void prefetch(Offset block) const {
    for (std::size_t at = 0; at <= 128; at += 64) __builtin_prefetch(arena_.at(block) + at);
  }
  void prefetch_fresh() const { arena_.prefetch(); }

  std::size_t block_bytes(std::uint32_t num_edges, std::uint32_t num_children) const {
    const std::size_t room =
        num_children == 0 ? 0 : std::min(std::bit_ceil(num_children), num_edges);
    return Memory::rounded(header_ + (sizeof(Edge) * num_edges) + (sizeof(Node) * room));
  }
  std::size_t block_bytes(const Node& node) const {
    return block_bytes(node.num_edges, node.num_children);
  }

  // Each of the next three takes in a position, and its state if states are stored. It returns the
  // position's node, or null if memory is full. Any other pointer into the tree is then stale.
  Node* plant(const Position& position, const void* state) {
    if (!make_room(sizeof(Node), position)) return nullptr;
    arena_.allocate(sizeof(Node));
    size_ = 1;
    return &furnish(root() = Node{}, position, state);
  }

  Node* add_child(Node*& parent, Action action, const Position& position, const void* state) {
    const std::uint32_t index = parent->num_children;
    // Only a sampled chance node runs out of edges.
    const std::uint32_t num_edges = Layout::kGeneral && index == parent->num_edges
                                        ? std::bit_ceil(index + 1)
                                        : parent->num_edges;
    bool moves = (index & (index - 1)) == 0;
    // A wide block's rounding often leaves room for the first few children.
    if constexpr (Layout::kModel) moves = block_bytes(num_edges, index + 1) > block_bytes(*parent);
    const std::size_t bytes = moves ? block_bytes(num_edges, index + 1) : 0;
    if (!make_room(bytes, position, parent)) return nullptr;
    if (moves) move_block(*parent, num_edges, bytes);
    if constexpr (Layout::kGeneral) {
      if (parent->sampled) edges(*parent)[index] = Edge(action, 1);
    }
    ++parent->num_children;
    ++size_;
    return &furnish(children(*parent)[index] = Node{}, position, state);
  }

  Node* regrow(Node*& parent, std::uint32_t index, const Position& position, const void* state) {
    if (!make_room(0, position, parent)) return nullptr;
    Node& node = children(*parent)[index];
    const Node old = node;
    furnish(node, position, state);
    if constexpr (Layout::kGeneral) std::copy_n(value(old), scoring_.width, value(node));
    arena_.free(old.block, block_bytes(old));
    return &node;
  }

  // Gives room for `count` edges to a node that has none, like those three.
  Node* widen(Node* node, std::uint32_t count) {
    if (!make_room(block_bytes(count, 0), Position{}, node)) return nullptr;
    node->block = arena_.allocate(block_bytes(count, 0));
    node->num_edges = count;
    return node;
  }

  // Gives the root another state of the same position.
  void restock(const Position& position, const void* state) {
    if (!stores_states()) return;
    release_state(root());
    store_state(root(), position, state);
  }

  // Drops all that is below `node`. Its memory comes back at the next compaction.
  void prune(Node& node) {
    release_states(node);
    node.num_edges = node.num_children = 0;
    if (!is_settled(node.status())) node.set(Status::pruned);
  }

  // Makes `node` the root. The rest of the tree comes back at the next compaction.
  void promote(Node& node) {
    if (&node == &root()) return;
    const Node promoted = node;
    release_states(root(), &node);
    root() = promoted;
  }

  // Gives back unused memory. `keep(node)` may refuse a node's subtree, which is then pruned.
  template <class Keep>
  void compact(Keep keep) {
    typename Memory::Compaction compaction(arena_);
    compaction.mark(0, sizeof(Node));
    std::size_t size = 0;
    walk(root(), [&](Node& node) {
      const bool kept = keep(node);
      if (!kept) prune(node);
      compaction.mark(node.block, block_bytes(node));
      ++size;
      return kept;
    });
    size_ = size;
    compaction.plan();
    walk(root(), [&](Node& node) {
      node.block = compaction.moved(node.block);
      return true;
    });
    compaction.finish();
  }

  void clear() {
    if (!empty()) release_states(root());
    arena_.clear();
    size_ = 0;
  }

  // Calls `visit` on `top` and the nodes below, parents first. False skips a node's children.
  template <class Visit>
  void walk(Node& top, Visit visit) const {
    std::vector<std::span<Node>> stack;
    for (std::span<Node> siblings(&top, 1);;) {
      if (siblings.empty()) {
        if (stack.empty()) return;
        siblings = stack.back();
        stack.pop_back();
      }
      Node& node = siblings.front();
      siblings = siblings.subspan(1);
      const std::span<Node> below(children(node), node.num_children);
      if (!visit(node) || below.empty()) continue;
      for (const Node& child : below) {
        if (child.num_children != 0) __builtin_prefetch(children(child));
      }
      if (!siblings.empty()) stack.push_back(siblings);
      siblings = below;
    }
  }

 private:
  template <class T>
  T* part(Offset block, std::size_t at) const {
    return reinterpret_cast<T*>(arena_.at(block) + at);
  }

  bool make_room(std::size_t bytes, const Position& position) {
    bytes += block_bytes(static_cast<std::uint32_t>(position.actions.size()), 0);
    if (arena_.used() + bytes + stored_bytes_ + position.bytes > limit_) return false;
    arena_.reserve(bytes, limit_);
    return true;
  }

  bool make_room(std::size_t bytes, const Position& position, Node*& held) {
    const Offset offset = arena_.offset_of(held);
    const bool made = make_room(bytes, position);
    held = part<Node>(offset, 0);
    return made;
  }

  void move_block(Node& node, std::uint32_t num_edges, std::size_t bytes) {
    const Node old = node;
    node.block = arena_.allocate(bytes);
    const std::size_t front = header_ + (sizeof(Edge) * old.num_edges);
    const std::size_t back = sizeof(Node) * old.num_children;
    if (num_edges == old.num_edges) {
      std::memcpy(arena_.at(node.block), arena_.at(old.block), front + back);
    } else {
      node.num_edges = num_edges;
      std::memcpy(arena_.at(node.block), arena_.at(old.block), front);
      std::memcpy(children(node), children(old), back);
    }
    arena_.free(old.block, block_bytes(old));
  }

  Node& furnish(Node& node, const Position& position, const void* state) {
    const auto count = static_cast<std::uint32_t>(position.actions.size());
    const bool chance = Layout::kGeneral && position.player == kChance;
    node.block = arena_.allocate(block_bytes(count, 0));
    node.num_edges = count;
    node.set(chance ? Status::open : Status::pending);
    Edge* const edge = edges(node);
    for (std::uint32_t i = 0; i < count; ++i) {
      edge[i] =
          Edge(position.actions[i], chance ? static_cast<float>(position.probabilities[i]) : 0);
    }
    if constexpr (Layout::kGeneral) {
      node.player = static_cast<std::int16_t>(position.player);
      node.sampled = chance && count == 0;
      std::copy_n(position.returns.data(), scoring_.width, returns(node));
      std::fill_n(value(node), scoring_.width, 0.0);
      if (stores_) store_state(node, position, state);
      if (stores_ && position.player == kTerminal) release_state(node);
    } else {
      node.player = position.player == 1 ? 1 : 0;
    }
    return node;
  }

  void store_state(const Node& node, const Position& position, const void* state) {
    std::memcpy(static_cast<void*>(&stored(node).slot), state, sizeof(void*));
    stored_bytes_ += stored(node).bytes = position.bytes;
  }

  void release_state(const Node& node) {
    Stored& state = stored(node);
    if (state.bytes == 0) return;
    stored_bytes_ -= std::exchange(state.bytes, 0);
    game_.release(static_cast<void*>(&state.slot));
  }

  void release_states(Node& top, const Node* spared = nullptr) {
    if (!stores_states()) return;
    walk(top, [&](const Node& node) {
      if (&node != spared) release_state(node);
      return &node != spared;
    });
  }

  const Game& game_;
  const Scoring& scoring_;
  std::size_t limit_;
  std::size_t returns_at_;
  std::size_t header_;
  std::size_t stored_bytes_ = 0;
  std::size_t size_ = 0;
  bool stores_;
  Memory arena_;
};

}  // namespace quickwood
