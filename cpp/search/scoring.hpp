// How a game's rewards are written as values.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "quickwood/game.hpp"

namespace quickwood {

struct Bounds {
  double low = kInfinity;
  double high = -kInfinity;

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
};

// A value is `width` numbers: player 0's reward alone where it tells everyone's, else one a seat.
struct Scoring {
  explicit Scoring(const GameInfo& game)
      : num_players(static_cast<std::size_t>(game.num_players)),
        payoffs(game.payoffs),
        rivals(num_players == 2 && payoffs == Payoffs::zero_sum),
        width(rivals || payoffs == Payoffs::shared ? 1 : num_players),
        discount(game.discount),
        discount_after_chance(game.discount_after_chance),
        range{game.min_return, game.max_return},
        span(range.high - range.low) {}

  bool bounded() const { return std::isfinite(span); }

  // Chance has no interest of its own, and is given player 0's view.
  double view(const double* value, int player) const {
    if (width > 1) return value[std::max(player, 0)];
    return rivals && player == 1 ? -value[0] : value[0];
  }

  // Bounds on the reward still to come. A discount draws it towards 0.
  Bounds reach(double so_far) const {
    Bounds bounds{range.low - so_far, range.high - so_far};
    if (discount != 1) bounds.include(0);
    return bounds;
  }

  std::size_t num_players;
  Payoffs payoffs;
  bool rivals;
  std::size_t width;
  double discount;
  bool discount_after_chance;
  Bounds range;
  double span;
};

}  // namespace quickwood
