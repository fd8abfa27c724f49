// An evaluator's output for one position, checked and turned into priors and a value.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "quickwood/game.hpp"
#include "search/lanes.hpp"
#include "search/scoring.hpp"

namespace quickwood {

struct EvaluatorError : PositionError {
  using PositionError::PositionError;
};

struct Answer {
  // The logit of `action`, which is legal action number `index`.
  float logit(std::size_t index, Action action) const {
    return logits[stride * static_cast<std::ptrdiff_t>(dense ? action : index)];
  }

  const float* logits = nullptr;  // null for a uniform prior
  std::ptrdiff_t stride = 1;
  bool dense = false;              // whether there is a logit for every action
  std::span<const double> values;  // one, or one a seat, starting with the player to move
};

template <class Edge>
void set_uniform(std::span<Edge> edges) {
  const float prior = 1 / static_cast<float>(edges.size());
  for (Edge& edge : edges) edge = Edge(edge.action(), prior);
}

// Turns logits into probabilities. Every lane of `highest` has the largest of them.
[[gnu::always_inline]] inline void softmax(std::span<Floats> weights, Floats highest,
                                           float temperature) {
  Floats total{};
  for (Floats& group : weights) total += group = exponential((group - highest) * (1 / temperature));
  total = sum(total);
  for (Floats& group : weights) group /= total;
}

// Sets the priors of `edges`, which are in the game's order, to the softmax of their logits.
template <class Edge>
void read_priors(const Answer& answer, float temperature, std::span<Edge> edges,
                 std::vector<Floats>& weights) {
  constexpr float kMasked = -std::numeric_limits<float>::infinity();
  const std::size_t groups = (edges.size() + kLanes - 1) / kLanes;
  if (weights.size() < groups) weights.resize(groups);
  const auto logit = [&](std::size_t i) {
    return i < edges.size() ? answer.logit(i, edges[i].action()) : kMasked;
  };
  Floats highest = Floats{} + kMasked;
  Ints usable = ~Ints{};
  for (std::size_t i = 0; answer.logits != nullptr && i < edges.size(); i += kLanes) {
    const Floats logits = weights[i / kLanes] =
        Floats{logit(i), logit(i + 1), logit(i + 2), logit(i + 3)};
    usable &= logits < -kMasked;
    highest = larger(highest, logits);
  }
  for (std::size_t i = 0; (usable[0] & usable[1] & usable[2] & usable[3]) == 0; ++i) {
    if (logit(i) < -kMasked) continue;
    throw EvaluatorError(text("the evaluator gave the logit ", std::abs(logit(i)), " for action ",
                              edges[i].action(), "; logits must be finite, or -inf to mask"));
  }
  highest = largest(highest);
  if (highest[0] == kMasked) return set_uniform(edges);
  softmax({weights.data(), groups}, highest, temperature);
  const auto* priors = reinterpret_cast<const float*>(weights.data());
  for (std::size_t i = 0; i < edges.size(); ++i) edges[i] = Edge(edges[i].action(), priors[i]);
}

// An estimate a little beyond what can still be had is clipped, so that it never outranks a proof.
inline double checked_value(double value, double so_far, const Scoring& scoring) {
  const Bounds reach = scoring.reach(so_far);
  if (std::isfinite(value) && value >= std::min(reach.low, 0.0) - scoring.span &&
      value <= std::max(reach.high, 0.0) + scoring.span) [[likely]] {
    return std::min(std::max(value, reach.low), reach.high);
  }
  if (!std::isfinite(value)) {
    throw EvaluatorError(text("the evaluator gave the value ", value, "; values must be finite"));
  }
  throw EvaluatorError(text("the evaluator gave the value ", value, ", far outside returns_range (",
                            scoring.range.low, ", ", scoring.range.high,
                            "); a value is the reward still to come, in the game's units"));
}

// Writes the answer's value as Scoring lays it out. `so_far(seat)` is that seat's reward so far.
template <class SoFar>
void read_value(const Answer& answer, int player, const Scoring& scoring, SoFar so_far,
                double* value) {
  const std::size_t seats = scoring.num_players;
  const double own = checked_value(answer.values[0], so_far(player), scoring);
  if (scoring.width == 1) {
    value[0] = scoring.view(&own, player);
  } else {
    // A lone value in a zero-sum game is at the equal expense of the others.
    std::fill_n(value, seats, -own / static_cast<double>(seats - 1));
    value[player] = own;
  }
  for (std::size_t i = 1; i < answer.values.size(); ++i) {
    const std::size_t seat = (static_cast<std::size_t>(player) + i) % seats;
    const double other = checked_value(answer.values[i], so_far(static_cast<int>(seat)), scoring);
    if (scoring.width > 1) value[seat] = other;
  }
}

}  // namespace quickwood
