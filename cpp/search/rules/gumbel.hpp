// Gumbel search (Danihelka et al. 2022, "Policy improvement by planning with Gumbel").
//
// The root samples moves without replacement and spreads its budget by sequential halving. Every
// node improves its policy to softmax(logits + sigma(completed Q)), and below the root a simulation
// takes the move whose visits lag furthest behind that policy.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "search/rules/rule.hpp"
#include "search/scoring.hpp"

namespace quickwood {

class Gumbel : public BasicRule {
 public:
  static constexpr bool kKeepsRaw = true;
  static constexpr bool kPassesCollisions = false;  // they would count in the halving

  struct Constants {
    std::uint32_t max_num_considered_actions;
    double gumbel_scale, value_scale, maxvisit_init;
    bool rescale_values, use_mixed_value;
  };

  explicit Gumbel(const Constants& constants) : constants_(constants) {}

  void prepare(Root& root, Random& random) const {
    if (root.plan == kUnlimited) root.plan = kFirstPlan;
    for (RootMove& move : root.moves) {
      move.urgency = std::log(floored(move.prior));
      if (constants_.gumbel_scale > 0) {
        move.urgency -= constants_.gumbel_scale * std::log(-std::log(random.uniform()));
      }
    }
  }

  // Equation 14.
  template <class Layout>
  std::uint32_t select(const Choice<Layout>& choice) const {
    const std::uint32_t count = choice.node.num_children;
    if (count == 0) return 0;
    const Sigma sigma = sigma_of(choice);
    thread_local std::vector<double> weights;
    weights.resize(count);
    const double unvisited = boost(sigma(sigma.completion));
    double total = unvisited_mass(choice) * unvisited;
    for (std::uint32_t i = 0; i < count; ++i) {
      total += weights[i] = floored(choice.edges[i].prior()) * boost(sigma(q_of(choice, i, sigma)));
    }
    Argmax<double> argmax;
    for (std::uint32_t i = 0; i < count; ++i) {
      if (is_proven(choice.children[i].status())) continue;
      argmax.offer(i, (weights[i] / total) - (choice.children[i].visits / (1 + sigma.visits)));
    }
    if (count < choice.node.num_edges) {
      argmax.offer(count, floored(choice.edges[count].prior()) * unvisited / total);
    }
    return argmax.index;
  }

  // Algorithm 2. A search with no limit on simulations halves again and again, on doubling plans.
  template <class Layout>
  std::uint32_t select_root(const Choice<Layout>& choice, Root& root, bool in_flight) const {
    const std::uint32_t count = choice.node.num_children;
    std::uint64_t spent = 0;
    for (std::uint32_t i = 0; i < count; ++i) spent += new_visits(choice, root, i);
    if (spent >= root.plan) {
      if (in_flight) return kWait;
      for (std::uint32_t i = 0; i < count; ++i)
        root.moves[i].earlier_visits = choice.children[i].visits;
      root.plan *= 2;
      spent = 0;
    }
    const Step step = step_at(spent, root.plan, choice.node.num_edges);
    if (step.halves && in_flight) return kWait;
    const Sigma sigma = sigma_of(choice);
    Argmax<double> due;      // of the moves whose turn it is
    Argmax<double> reserve;  // of all that are not lost
    bool alive = false;      // whether the halving still has a move that is not lost
    for (std::uint32_t i = 0; i < std::min<std::uint32_t>(count + 1, choice.node.num_edges); ++i) {
      const std::uint32_t visits = new_visits(choice, root, i);
      const bool lost = i < count && choice.children[i].status() == Status::lost;
      const double score = lost ? std::numeric_limits<double>::lowest()
                                : root.moves[i].urgency + sigma(q_of(choice, i, sigma));
      if (visits == step.visits) due.offer(i, score);
      reserve.offer(i, score);
      alive = alive || (!lost && visits >= step.visits);
    }
    return alive && due.best > -kInfinity ? due.index : reserve.index;
  }

  // The policy is equation 11. The move is the best of those that lasted longest in the halving.
  template <class Layout>
  void rate(const Choice<Layout>& choice, Root& root) const {
    const Sigma sigma = sigma_of(choice);
    for (std::uint32_t i = 0; i < root.moves.size(); ++i) {
      RootMove& move = root.moves[i];
      const double bonus = sigma(q_of(choice, i, sigma));
      move.weight = floored(move.prior) * boost(bonus);
      move.merit = {new_visits(choice, root, i), move.urgency + bonus};
    }
  }

 private:
  static constexpr std::uint64_t kFirstPlan = 128;

  // Equation 8, shifted so that its largest result is 0.
  struct Sigma {
    double operator()(double q) const { return slope * std::min(q - highest, 0.0); }
    double completion = 0;  // the Q of unvisited moves
    double highest = 0;
    double slope = 0;
    double visits = 0;  // of all children
  };

  struct Step {
    std::uint64_t visits;  // the next simulation goes to a move that has this many
    bool halves;           // whether it is the first after a halving
  };

  static double floored(float prior) { return std::max(prior, std::numeric_limits<float>::min()); }
  // A long search makes most of these underflow, which is the slow path of `exp`.
  static double boost(double bonus) { return bonus < -700 ? 0 : std::exp(bonus); }

  template <class Layout>
  static double unvisited_mass(const Choice<Layout>& choice) {
    if constexpr (Layout::kModel) return choice.node.unvisited_mass;
    double mass = 0;
    for (std::uint32_t i = choice.node.num_children; i < choice.node.num_edges; ++i)
      mass += floored(choice.edges[i].prior());
    return mass;
  }

  template <class Layout>
  static double q_of(const Choice<Layout>& choice, std::uint32_t index, const Sigma& sigma) {
    const bool visited = index < choice.node.num_children && choice.children[index].visits > 0;
    return visited ? choice.children[index].mean : sigma.completion;
  }

  template <class Layout>
  static std::uint32_t new_visits(const Choice<Layout>& choice, const Root& root,
                                  std::uint32_t index) {
    if (index >= choice.node.num_children) return 0;
    return choice.children[index].visits - root.moves[index].earlier_visits;
  }

  template <class Layout>
  Sigma sigma_of(const Choice<Layout>& choice) const {
    Sigma sigma;
    Bounds bounds;
    double most = 0;
    double mass = 0;
    double weighted = 0;
    std::uint32_t visited = 0;
    for (std::uint32_t i = 0; i < choice.node.num_children; ++i) {
      const auto& child = choice.children[i];
      if (child.visits == 0) continue;
      ++visited;
      sigma.visits += child.visits;
      most = std::max<double>(most, child.visits);
      mass += floored(choice.edges[i].prior());
      weighted += floored(choice.edges[i].prior()) * child.mean;
      bounds.include(child.mean);
    }
    sigma.completion = choice.raw;
    if (constants_.use_mixed_value && visited > 0) {  // equation 33
      sigma.completion = (choice.raw + (sigma.visits * weighted / mass)) / (1 + sigma.visits);
    }
    if (visited < choice.node.num_edges) bounds.include(sigma.completion);
    sigma.highest = bounds.high;
    if constexpr (Layout::kModel) {
      if (choice.node.masked) bounds.include(sigma.completion);  // mctx completes those too
    }
    // Differences as small as rounding are not stretched to the whole scale.
    const double least = Layout::kModel ? kLeastModelSpan : 1e-6 * choice.span;
    const double span =
        constants_.rescale_values ? std::max(bounds.high - bounds.low, least) : choice.span;
    sigma.slope = (constants_.maxvisit_init + most) * constants_.value_scale / span;
    // The tiniest spans overflow it, and infinity times 0 is NaN.
    sigma.slope = std::min(std::numeric_limits<double>::max(), sigma.slope);
    return sigma;
  }

  Step step_at(std::uint64_t spent, std::uint64_t plan, std::uint32_t num_moves) const {
    std::uint64_t considered = std::min(num_moves, constants_.max_num_considered_actions);
    const auto phases = static_cast<std::uint64_t>(std::bit_width(considered - 1));
    std::uint64_t visits = 0;
    for (; considered > 2; considered = std::max<std::uint64_t>(2, considered / 2)) {
      const std::uint64_t each = std::max<std::uint64_t>(1, plan / (phases * considered));
      if (spent < each * considered) break;
      spent -= each * considered;
      visits += each;
    }
    return {visits + (spent / considered), visits > 0 && spent == 0};
  }

  Constants constants_;
};

}  // namespace quickwood
