#include "search/model_search.hpp"

#include <algorithm>
#include <deque>
#include <new>
#include <stdexcept>
#include <vector>

#include "search/prediction.hpp"
#include "search/report.hpp"
#include "search/simulator.hpp"
#include "search/workers.hpp"

namespace quickwood {
namespace {

// What the search can know of a model beforehand: one seat, unbounded rewards, and no state.
struct NoRules {
  using State = char;

  const GameInfo& info() const { return facts; }
  static State initial_state() { return 0; }
  static bool is_terminal(State /*state*/) { return false; }
  static int current_player(State /*state*/) { return 0; }
  static void legal_actions(State /*state*/, std::vector<Action>& /*actions*/) {}
  static void play(State& /*state*/, Action /*action*/) {}
  static void returns(State /*state*/, std::span<double> /*returns*/) {}

  GameInfo facts{.num_players = 1, .payoffs = Payoffs::general};
};

// A thread's scratch memory. Every position is the same until the model has spoken.
struct Scratch {
  explicit Scratch(const Setup& setup) : workspace(setup) { workspace.position.player = 0; }

  Workspace workspace;
  Priors priors;
};

void check_finite(const char* name, float number) {
  if (std::isfinite(number)) [[likely]]
    return;
  throw EvaluatorError(text("the ", name, " is ", std::isnan(number) ? std::abs(number) : number,
                            "; ", name, "s must be finite"));
}

template <class Rule>
class ModelTree {
 public:
  struct Request {
    std::uint32_t round;  // of the embedding
    Action action;
  };

  ModelTree(const Setup& setup, const Rule& rule, std::uint64_t seed)
      : simulator_(setup, rule, std::numeric_limits<std::size_t>::max()) {
    simulator_.random = Random(seed);
  }

  void plant(const Prediction& prediction, const ModelTask& task, Scratch& scratch) {
    simulator_.enter(*tree().plant(scratch.workspace.position, nullptr));
    retrace(scratch.workspace);
    absorb(prediction, 0, task, scratch);
    simulator_.prepare_root(task.simulations);
  }

  // Every tree asks in every round. One that reaches an episode's end repeats the move into it.
  Request descend(Workspace& workspace) {
    path_.clear();
    if (simulator_.descend(path_, false, workspace) == Reached::full) throw std::bad_alloc();
    retrace(workspace);
    return {node_at(path_.size() - 1).round, workspace.moves.back()};
  }

  // Many trees outgrow the processor's caches, and a descent mostly follows the last one. Each
  // stage asks for what the next one reads, so no stage waits for memory. They are forced inline,
  // since GCC may drop the call of a function that only prefetches.
  [[gnu::always_inline]] void prefetch_self() const {
    for (std::size_t at = 0; at < kHotBytes; at += kLine)
      __builtin_prefetch(reinterpret_cast<const char*>(this) + at);
  }
  [[gnu::always_inline]] void prefetch_trail() const {
    __builtin_prefetch(path_.data());
    for (std::size_t depth = 0; depth < trail_.size(); depth += kLine / sizeof(void*))
      __builtin_prefetch(static_cast<const void*>(&trail_[depth]));
  }
  [[gnu::always_inline]] void prefetch_nodes() const {
    for (const void* node : trail_) {
      __builtin_prefetch(node);
      __builtin_prefetch(static_cast<const char*>(node) + sizeof(Node) - 1);
    }
  }
  [[gnu::always_inline]] void prefetch_choices() {
    for (std::size_t depth = 0; depth < path_.size(); ++depth) {
      const Node& node = node_at(depth);
      __builtin_prefetch(tree().edges(node));
      for (std::uint32_t i = 0; node.num_children > 1 && i < node.num_children; ++i)
        __builtin_prefetch(&tree().children(node)[i]);
    }
    tree().prefetch_fresh();
  }

  void absorb(const Prediction& prediction, std::uint32_t round, const ModelTask& task,
              Scratch& scratch) {
    check_finite("reward", prediction.reward);
    check_finite("discount", prediction.discount);
    check_finite("value", prediction.value);
    const std::uint32_t count =
        scratch.priors.read(prediction, simulator_.rule.prior_temperature());
    Node* node = &node_at(path_.size());
    if (node->status() == Status::pending) {
      node->reward = prediction.reward;
      node->discount = prediction.discount;
      node->raw = prediction.value;
      node->round = round;
      const double value = prediction.value;
      simulator_.values().write(*node, *node, &value);
      if (prediction.discount == 0) {
        node->set(Status::finished);
      } else if (path_.size() == task.max_depth) {
        node->set(Status::pruned);  // so each visit asks the model again, as in mctx
      } else {
        if (count == 0) refuse_dead_end();
        node = tree().widen(node, count);
        if (node == nullptr) throw std::bad_alloc();
        if (&tree().root() != trail_[0]) retrace(scratch.workspace);  // the arena has moved
        node->masked = count < task.num_actions;
        node->set(Status::open);
        scratch.priors.write(tree().edges(*node));
        simulator_.bring_best_forward(*node);
      }
    }
    double value = node->value;
    simulator_.back_up(trail_, &value, false);
  }

  std::vector<Action> moves(Workspace& workspace) const {
    return simulator_.moves_of(path_, workspace);
  }

  // Writes row `index`, which holds zeros.
  void report(double temperature, const ModelResults& results, std::size_t index,
              std::size_t num_actions) {
    Position position;
    for (const RootMove& move : simulator_.root.moves) position.actions.push_back(move.action);
    const Analysis analysis = quickwood::report(simulator_, position, temperature);
    results.action[index] = analysis.action;
    results.value[index] = static_cast<float>(tree().root().value);
    for (std::size_t i = 0; i < analysis.actions.size(); ++i) {
      const std::size_t cell = (index * num_actions) + analysis.actions[i];
      results.policy[cell] = static_cast<float>(analysis.policy[i]);
      results.visits[cell] = analysis.visits[i];
      if (analysis.visits[i] > 0) results.q[cell] = static_cast<float>(analysis.q[i]);
    }
  }

 private:
  using Node = Model::Node;

  static constexpr std::size_t kLine = 64;
  static constexpr std::size_t kHotBytes = 384;  // of this object, which every round reads

  Tree<Model>& tree() { return simulator_.tree; }
  Node& node_at(std::size_t depth) { return *static_cast<Node*>(trail_[depth]); }

  void retrace(Workspace& workspace) {
    const auto trail = simulator_.trail_of(path_, workspace);
    trail_.assign(trail.begin(), trail.end());
  }

  [[noreturn]] void refuse_dead_end() const {
    throw EvaluatorError(path_.empty()
                             ? "no action is legal; a root needs one that `legal` allows and "
                               "whose logit is not -inf"
                             : "every logit is -inf; where no action is left, end the episode "
                               "with a discount of 0");
  }

  std::vector<std::uint32_t> path_;  // of the simulation in flight
  std::vector<void*> trail_;         // its nodes
  Simulator<Model, Rule> simulator_;
};

template <class Rule>
class ModelForest final : public ModelSearch {
 public:
  ModelForest(const Rule& rule, const ModelTask& task)
      : task_(task),
        setup_{game_, Scoring(game_.info()), rule, false, false, 0, {}},
        workers_(std::max<std::size_t>(1, std::min(task.threads, task.num_trees / kTreesPerThread)),
                 watch_),
        scratches_(workers_.size(), Scratch(setup_)) {
    Random seeds(task.seed);
    for (std::size_t i = 0; i < task.num_trees; ++i)
      trees_.emplace_back(setup_, std::get<Rule>(setup_.rule), seeds());
  }

  void advance() override {
    if (round_ > task_.simulations) throw std::logic_error("the search is over");
    for_each_tree([this](std::size_t index, std::size_t end, Scratch& scratch) {
      if (index + 4 < end) trees_[index + 4].prefetch_self();
      if (index + 3 < end) trees_[index + 3].prefetch_trail();
      if (index + 2 < end) trees_[index + 2].prefetch_nodes();
      if (index + 1 < end) trees_[index + 1].prefetch_choices();
      advance(index, scratch);
    });
    ++round_;
  }

  void report(double temperature, const ModelResults& results) override {
    if (round_ == 0) throw std::logic_error("the search has not begun");
    std::ranges::fill(results.policy, 0);
    std::ranges::fill(results.visits, 0);
    std::ranges::fill(results.q, 0);
    for_each_tree([&](std::size_t index, std::size_t /*end*/, Scratch& /*scratch*/) {
      trees_[index].report(temperature, results, index, task_.num_actions);
    });
  }

 private:
  static constexpr std::size_t kTreesPerThread = 64;  // fewer would not repay its waking

  // `end` is that of the thread's own trees.
  template <class Work>
  void for_each_tree(Work work) {
    workers_.run([&](std::size_t worker) {
      const auto bound = [&](std::size_t i) { return i * trees_.size() / workers_.size(); };
      for (std::size_t i = bound(worker), end = bound(worker + 1); i < end; ++i)
        work(i, end, scratches_[worker]);
    });
  }

  void advance(std::size_t index, Scratch& scratch) {
    const std::size_t count = task_.num_trees;
    const std::size_t width = task_.num_actions;
    const std::span<const float> outputs = task_.outputs;
    const float value = outputs[(2 * count) + index];
    const auto logits = outputs.subspan((3 * count) + (index * width), width);
    ModelTree<Rule>& tree = trees_[index];
    try {
      if (round_ == 0) {
        tree.plant({0, 1, value, logits, task_.legal.subspan(index * width, width)}, task_,
                   scratch);
      } else {
        tree.absorb({outputs[index], outputs[count + index], value, logits}, round_, task_,
                    scratch);
      }
    } catch (const EvaluatorError& error) {
      EvaluatorError placed(
          text(round_ == 0 ? "at root " : "in step's output for tree ", index, ", ", error.what()));
      placed.moves = tree.moves(scratch.workspace);
      throw EvaluatorError(placed);
    }
    if (round_ == task_.simulations) return;
    const auto [round, action] = tree.descend(scratch.workspace);
    task_.requests[index] = static_cast<std::int64_t>((round * count) + index);
    task_.requests[count + index] = action;
  }

  ModelTask task_;
  GameOf<NoRules> game_;
  Setup setup_;
  Watch watch_;
  Workers workers_;
  std::vector<Scratch> scratches_;
  std::deque<ModelTree<Rule>> trees_;
  std::uint32_t round_ = 0;
};

}  // namespace

std::unique_ptr<ModelSearch> make_model_search(const AnyRule& rule, const ModelTask& task) {
  const std::size_t cells = task.num_trees * task.num_actions;
  if (task.num_actions == 0 || task.max_depth == 0 || task.legal.size() != cells ||
      task.outputs.size() != (3 * task.num_trees) + cells ||
      task.requests.size() != 2 * task.num_trees) {
    throw std::invalid_argument("the sizes of a model's search do not fit together");
  }
  if (const auto* puct = std::get_if<Puct>(&rule)) {
    return std::make_unique<ModelForest<Puct>>(*puct, task);
  }
  Gumbel gumbel = std::get<Gumbel>(rule);
  gumbel.normalises = false;  // what is not rescaled stays in the model's units, as in mctx
  return std::make_unique<ModelForest<Gumbel>>(gumbel, task);
}

}  // namespace quickwood
