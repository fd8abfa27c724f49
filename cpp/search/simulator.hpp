// One simulation: the descent to a leaf, and the backup of its value.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "search/answer.hpp"
#include "search/prediction.hpp"
#include "search/rules/chance.hpp"
#include "search/search.hpp"
#include "search/solver.hpp"
#include "search/tree.hpp"
#include "search/values.hpp"

namespace quickwood {

enum class Reached : std::uint8_t {
  leaf,       // a new position that needs a value; the workspace holds its state
  end,        // a new position where the game is over
  known,      // a position whose value needs no evaluation
  collision,  // a leaf that is already in flight
  full,       // nothing, for lack of memory
  wait,       // nothing, since the rule needs the simulations in flight
};

template <class Layout, class Rule>
class Simulator {
 public:
  using Node = typename Layout::Node;
  using Edge = typename Layout::Edge;
  using Real = typename Layout::Real;
  using Trail = std::span<void* const>;

  Simulator(const Setup& setup, const Rule& rule, std::size_t memory)
      : setup(setup),
        rule(rule),
        root_state(setup.game),
        tree(setup.game, setup.scoring, Rule::kKeepsRaw, memory) {}

  Values<Tree<Layout>> values() const { return {tree}; }
  Solver<Tree<Layout>> solver() const { return {values()}; }
  bool shuffles() const { return rule.shuffles(setup.rollouts); }

  static bool is_sampled(const Node& node) {
    if constexpr (Layout::kGeneral) return node.sampled;
    return false;
  }

  // `entered` says that the present simulation is among the node's visits.
  Choice<Layout> choice_at(const Node& node, const Node& parent, bool entered = false) const {
    return {node,
            tree.children(node),
            tree.edges(node),
            node.visits - (entered ? 1 : 0),
            values().own(node, parent),
            Rule::kKeepsRaw ? tree.raw(node) : 0,
            static_cast<Real>(span),
            static_cast<Real>(seen.low)};
  }

  void forget_bounds() {
    seen = {};
    span = setup.scoring.bounded() && rule.normalises ? setup.scoring.span : 1;
  }

  // Lets the rule add its noise, and puts the unvisited edges in the order that they are tried.
  void prepare_root(std::uint64_t plan) {
    const Node& node = tree.root();
    Edge* const edges = tree.edges(node);
    root.plan = plan;
    root.moves.assign(node.num_edges, {});
    for (std::uint32_t i = 0; i < node.num_edges; ++i) {
      RootMove& move = root.moves[i];
      move.action = edges[i].action();
      move.prior = move.noisy_prior = edges[i].prior();
      move.earlier_visits = i < node.num_children ? tree.children(node)[i].visits : 0;
    }
    rule.prepare(root, random);
    const auto unvisited = std::span(root.moves).subspan(node.num_children);
    std::ranges::sort(unvisited, {}, &RootMove::action);
    if (shuffles()) std::ranges::shuffle(unvisited, random);
    std::ranges::stable_sort(unvisited, std::greater{}, &RootMove::urgency);
    for (std::uint32_t i = 0; i < node.num_edges; ++i) {
      edges[i] = Edge(root.moves[i].action, root.moves[i].noisy_prior);
    }
  }

  static void enter(Node& node) {
    ++node.visits;
    if (!is_settled(node.status())) ++node.in_flight;
  }

  // Enters the root and each node that it appends to `path`, even if the game throws.
  Reached descend(std::vector<std::uint32_t>& path, bool in_flight, Workspace& workspace) {
    workspace.moves.clear();
    workspace.replayed = 0;
    Node* node = &tree.root();
    std::uint32_t index = select_root(in_flight);
    enter(*node);
    if (index == kWait) return Reached::wait;
    Real value = values().own(*node, *node);
    for (std::uint32_t chance_run = 0;;) {
      Node* parent = node;
      recent[workspace.moves.size() % recent.size()] = parent->block;
      if (index < parent->num_children &&
          tree.children(*parent)[index].status() != Status::pruned) {
        workspace.moves.push_back(tree.edges(*parent)[index].action());
        node = &tree.children(*parent)[index];
        path.push_back(index);
        enter(*node);
        if (!is_open(node->status())) {
          return node->status() == Status::pending ? Reached::collision : Reached::known;
        }
        if constexpr (Layout::kGeneral) {
          if (node->num_children == 0 && setup.quirks.deferred_actions) drop_illegal(*node);
        }
      } else {
        node = grow(parent, index, workspace);
        if (node == nullptr) return Reached::full;
        recent[(workspace.moves.size() - 1) % recent.size()] = parent->block;
        recent[workspace.moves.size() % recent.size()] = node->block;
        if (node->visits == 0) node->mean = value;  // a guess, for as long as it is in flight
        path.push_back(index);
        enter(*node);
        if (workspace.position.player == kTerminal) return Reached::end;
        if (workspace.position.player != kChance) return Reached::leaf;
        if (++chance_run == kMaxChanceRun) return Reached::known;
      }
      value = values().own(*node, *parent);
      index = select(*node, *parent);
    }
  }

  Trail trail_of(Path path, Workspace& workspace) const {
    if (workspace.trail.size() <= path.size()) workspace.trail.resize(2 * (path.size() + 1));
    Node* node = &tree.root();
    workspace.trail[0] = node;
    for (std::size_t depth = 0; depth < path.size(); ++depth) {
      workspace.trail[depth + 1] = node = &tree.children(*node)[path[depth]];
    }
    return {workspace.trail.data(), path.size() + 1};
  }

  std::vector<Action> moves_of(Path path, Workspace& workspace) const {
    const Trail trail = trail_of(path, workspace);
    std::vector<Action> moves(path.size());
    for (std::size_t i = 0; i < path.size(); ++i)
      moves[i] = tree.edges(at(trail, i))[path[i]].action();
    return moves;
  }

  // Leaves the mean gain of the rollouts from a leaf in the workspace.
  void roll_out(const void* state, Workspace& workspace) {
    const std::uint32_t count = setup.rollouts_per_leaf;
    if (count == 1) return setup.game.rollout(state, workspace.position, random, workspace.value);
    const Position leaf = workspace.position;
    std::vector<double> gain(workspace.value.size());
    std::ranges::fill(workspace.value, 0.0);
    for (std::uint32_t done = 0; done < count; ++done) {
      setup.game.rollout(state, workspace.position = leaf, random, gain);
      for (std::size_t i = 0; i < gain.size(); ++i) workspace.value[i] += gain[i] / count;
    }
  }

  // Each of these three ends the simulation that took `path`.
  void finish(Path path, Reached reached, Workspace& workspace) {
    const Trail trail = trail_of(path, workspace);
    Node& node = at(trail, path.size());
    const Node& parent = at(trail, path.size() - 1);
    double* const value = workspace.value.data();
    if constexpr (Layout::kGeneral) {
      if (reached == Reached::end && setup.quirks.noisy_ends) {
        // The last reward is taken as a sample of the value, and the next visit draws another.
        for (std::size_t i = 0; i < setup.scoring.width; ++i) {
          const double before = tree.returns(parent)[i];
          value[i] = std::exchange(tree.returns(node)[i], before) - before;
        }
        node.set(Status::pruned);
        return back_up(trail, value, false);
      }
    }
    if (reached == Reached::end) {
      std::fill_n(value, setup.scoring.width, Layout::kGeneral ? 0 : workspace.position.returns[0]);
      solver().settle(node, parent, value, 0);
      if (!setup.solve) node.set(Status::finished);
    } else {
      values().read(node, parent, value);
    }
    back_up(trail, value, reached == Reached::end && setup.solve);
  }

  // With no answer, the value is already in the workspace and the priors are uniform.
  void expand(Path path, const Answer* answer, Workspace& workspace) {
    const Trail trail = trail_of(path, workspace);
    Node& node = at(trail, path.size());
    const std::span<Edge> edges(tree.edges(node), node.num_edges);
    double* const value = workspace.value.data();
    if (answer != nullptr) {
      const auto so_far = [&](int seat) { return values().so_far(node, seat); };
      read_value(*answer, node.player, setup.scoring, so_far, value);
      read_priors(*answer, rule.prior_temperature(), edges, workspace.weights);
      if (!shuffles()) bring_best_forward(node);
    } else {
      set_uniform(edges);
    }
    if constexpr (Rule::kKeepsRaw) {
      tree.raw(node) = static_cast<Real>(setup.scoring.view(value, node.player));
    }
    node.set(Status::open);
    back_up(trail, value, false);
  }

  void retreat(Path path, Workspace& workspace) {
    for (void* entered : trail_of(path, workspace)) {
      Node& node = *static_cast<Node*>(entered);
      --node.visits;
      if (!is_settled(node.status())) --node.in_flight;
      if (node.status() == Status::pending && node.in_flight == 0) tree.prune(node);
    }
  }

  // `proving` says that the leaf has just been proven.
  void back_up(Trail trail, double* value, bool proving) {
    for (std::size_t depth = trail.size() - 1;; --depth) {
      Node& node = at(trail, depth);
      const Node& parent = at(trail, depth == 0 ? 0 : depth - 1);
      if constexpr (!Layout::kModel) {
        if (proving && depth + 1 < trail.size()) proving = solver().prove(node, parent, value);
      }
      if (is_settled(node.status())) [[unlikely]] {
        values().read(node, parent, value);
      } else {
        if (node.status() == Status::hedged) [[unlikely]] {
          solver().hedge(node, at(trail, depth + 1), value);
        }
        --node.in_flight;
        values().average(node, parent, value, node.visits - node.in_flight);
      }
      if constexpr (Layout::kGeneral || Layout::kModel) {
        if (!setup.scoring.bounded() && rule.normalises)
          widen_bounds(depth == 0 ? values().own(node, node) : node.mean);
      }
      if (depth == 0) return;
      values().lift(node, parent, value);
    }
  }

  void bring_best_forward(Node& node) const {
    Edge* const edges = tree.edges(node);
    if constexpr (Layout::kModel) {
      node.unvisited_mass = weigh_and_lead({edges + node.num_children, edges + node.num_edges});
      return;
    }
    if (node.num_children + 1U >= node.num_edges) return;
    Argmax<decltype(edges->rank())> argmax{node.num_children, 0};
    for (std::uint32_t i = node.num_children; i < node.num_edges; ++i)
      argmax.offer(i, edges[i].rank());
    std::swap(edges[node.num_children], edges[argmax.index]);
  }

  const void* state_at(const Node& node) const {
    return static_cast<const void*>(&tree.stored(node).slot);
  }

  const Setup& setup;
  const Rule& rule;
  Random random;
  Slot root_state;  // unless states are stored
  Root root;
  std::array<Offset, 8> recent{};  // blocks of the last descent, to prefetch for its backup
  Bounds seen;
  double span = 1;  // of the game's returns, or else of the values seen
  Tree<Layout> tree;

 private:
  static Node& at(Trail trail, std::size_t depth) { return *static_cast<Node*>(trail[depth]); }

  std::uint32_t select_root(bool in_flight) {
    const Node& node = tree.root();
    if (is_proven(node.status())) return node.num_children;  // in search of a quicker win
    const Choice<Layout> choice = choice_at(node, node);
    if constexpr (requires { rule.select_root(choice, root, in_flight); }) {
      return rule.select_root(choice, root, in_flight);
    } else {
      return rule.select(choice);
    }
  }

  std::uint32_t select(Node& node, const Node& parent) {
    if constexpr (Layout::kGeneral) {
      if (node.sampled) return select_sampled(node, tree.children(node));
      if (node.player == kChance) return select_listed(node, tree.edges(node), random);
    }
    return rule.select(choice_at(node, parent, true));
  }

  // Keeps the edges that are legal, and shares the prior among them.
  void drop_illegal(Node& node) const {
    const std::vector<Action> legal = setup.quirks.deferred_actions(state_at(node));
    std::span<Edge> edges(tree.edges(node), node.num_edges);
    const auto dropped = std::ranges::remove_if(
        edges, [&](const Edge& edge) { return !std::ranges::binary_search(legal, edge.action()); });
    edges = edges.first(edges.size() - dropped.size());
    if (edges.empty()) throw GameError("no action is legal in a state that is not terminal");
    node.num_edges = static_cast<std::uint32_t>(edges.size());
    double mass = 0;
    for (const Edge& edge : edges) mass += edge.prior();
    if (mass == 0) return set_uniform(edges);
    for (Edge& edge : edges) edge = Edge(edge.action(), static_cast<float>(edge.prior() / mass));
    bring_best_forward(node);
  }

  // Plays the move at `index`, and puts the position in the tree. Null if memory is full.
  Node* grow(Node*& parent, std::uint32_t index, Workspace& workspace) {
    const bool is_new = index == parent->num_children;
    // The edges of the root and of chance nodes are already in the order that they are taken.
    const bool reorders = is_new && parent != &tree.root() && !solver().is_chance(*parent);
    Edge* const edges = tree.edges(*parent);
    if (reorders && shuffles()) {
      std::swap(edges[index], edges[index + random.below(parent->num_edges - index)]);
    }
    const bool seeded = is_new && is_sampled(*parent);
    const Action action = seeded ? static_cast<Action>(random()) : edges[index].action();
    workspace.moves.push_back(action);
    if constexpr (!Layout::kModel) reach(*parent, workspace);

    void* const state = workspace.state.data();
    Node* node = is_new ? tree.add_child(parent, action, workspace.position, state)
                        : tree.regrow(parent, index, workspace.position, state);
    if (node == nullptr) {
      setup.game.release(state);
      return nullptr;
    }
    if (reorders && !shuffles()) bring_best_forward(*parent);
    return node;
  }

  // Brings the workspace to the state after its last move, which leaves `parent`.
  void reach(const Node& parent, Workspace& workspace) const {
    const void* from = workspace.replayed == 0 ? root_state.data() : workspace.state.data();
    if (tree.stores_states()) {
      from = state_at(parent);
      workspace.replayed = workspace.moves.size() - 1;
    }
    setup.game.advance(from, std::span(workspace.moves).subspan(workspace.replayed),
                       workspace.state.data(), workspace.position);
    workspace.replayed = workspace.moves.size();
  }

  void widen_bounds(double q) {
    if (q >= seen.low && q <= seen.high) return;
    seen.include(q);
    if (setup.scoring.rivals) seen.include(-q);
    // While all values are equal any span will do, provided that it scales as they do.
    span = std::max(seen.high - seen.low, 1e-6 * std::abs(q));
    if (span == 0) span = 1;
  }
};

}  // namespace quickwood
