// PUCT, as in AlphaZero and MuZero (Schrittwieser et al. 2020, appendix B): the highest
//
//   Q + P sqrt(N) / (1 + n) * (pb_c_init + ln((N + pb_c_base + 1) / pb_c_base))
//
// An unvisited move's Q is the node's value, less `fpu_reduction` times the root of the prior mass
// already visited (first-play urgency: Wu 2019, section 2). `fpu_value` replaces the node's value.
//
// In a learned model, Q may be normalised as by mctx's `qtransform`s, which give an unvisited move
// the bottom of the scale.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>

#include "search/rules/rule.hpp"
#include "search/scoring.hpp"

namespace quickwood {

class Puct : public BasicRule {
 public:
  enum class Transform : std::uint8_t { first_play, parent_and_siblings, min_max };

  struct Constants {
    double pb_c_init, pb_c_base, fpu_reduction, prior_temperature;
    double dirichlet_fraction;
    double dirichlet_alpha;  // 0 scales it to the number of legal moves
    std::optional<double> fpu_value = {};
    bool normalise = true;
    Transform transform = Transform::first_play;
    std::optional<Bounds> value_range = {};  // of min_max; else the values seen
  };

  explicit Puct(const Constants& constants)
      : BasicRule{constants.normalise},
        fpu_reduction_(static_cast<float>(constants.fpu_reduction)),
        exploration_(Exploration{constants.pb_c_init, constants.pb_c_base}),
        constants_(constants) {}

  float prior_temperature() const { return static_cast<float>(constants_.prior_temperature); }

  template <class Layout>
  std::uint32_t select(const Choice<Layout>& choice) const {
    using Real = typename Layout::Real;
    const std::uint32_t count = choice.node.num_children;
    if (count == 0) return 0;
    Real span = choice.span;
    auto base = static_cast<Real>(constants_.fpu_value.value_or(choice.value));
    if constexpr (Layout::kModel) transform(choice, base, span);
    const Real scale = span * exploration_(choice.visits);
    auto [argmax, visited_mass] =
        choice.scan([scale](auto prior, auto visits) { return scale * prior / (1 + visits); });
    if (count < choice.node.num_edges) {
      const Real q = base - (span * fpu_reduction_ * std::sqrt(visited_mass));
      argmax.offer(count, q + (scale * choice.edges[count].prior()));
    }
    return argmax.index;
  }

  void prepare(Root& root, Random& random) const {
    if (constants_.dirichlet_fraction > 0) add_noise(root.moves, random);
    for (RootMove& move : root.moves) move.urgency = move.noisy_prior;
  }

 private:
  struct Exploration {
    float operator()(std::uint32_t visits) const {
      return static_cast<float>(std::sqrt(visits) * (init + std::log((visits + base + 1) / base)));
    }
    double init, base;
  };

  // Replaces the Q of unvisited moves, and the span that Q is normalised by.
  void transform(const Choice<Model>& choice, double& base, double& span) const {
    if (constants_.transform == Transform::first_play) return;
    Bounds bounds{choice.value, choice.value};
    if (constants_.transform == Transform::min_max) {
      bounds = constants_.value_range.value_or(Bounds{choice.lowest, choice.lowest + span});
    } else {
      for (std::uint32_t i = 0; i < choice.node.num_children; ++i)
        bounds.include(choice.children[i].mean);
    }
    base = bounds.low;
    span = std::max(bounds.high - bounds.low, kLeastModelSpan);
  }

  void add_noise(std::vector<RootMove>& moves, Random& random) const {
    constexpr double kConcentration = 10;  // AlphaZero's alphas are about this over the branching
    const double alpha = constants_.dirichlet_alpha > 0
                             ? constants_.dirichlet_alpha
                             : kConcentration / static_cast<double>(moves.size());
    // Gamma(alpha) is Gamma(alpha + 1) U^(1 / alpha). In logs, a small alpha cannot underflow.
    std::gamma_distribution<double> gamma(alpha + 1);
    double highest = -kInfinity;
    for (RootMove& move : moves) {
      move.urgency = std::log(gamma(random));
      move.urgency += std::log(random.uniform()) / alpha;
      highest = std::max(highest, move.urgency);
    }
    double total = 0;
    for (RootMove& move : moves) total += move.urgency = std::exp(move.urgency - highest);
    for (RootMove& move : moves) {
      move.noisy_prior = static_cast<float>(
          std::lerp(move.prior, move.urgency / total, constants_.dirichlet_fraction));
    }
  }

  float fpu_reduction_;
  VisitTable<Exploration> exploration_;
  Constants constants_;
};

}  // namespace quickwood
