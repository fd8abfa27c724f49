#include "search/episodes.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace quickwood {
namespace {

template <class T, class Range>
void extend(std::vector<T>& items, const Range& more) {
  items.insert(items.end(), std::begin(more), std::end(more));
}

}  // namespace

void Episodes::append(const Episodes& more) {
  observations.resize(std::max(observations.size(), more.observations.size()));
  for (std::size_t i = 0; i < more.observations.size(); ++i)
    extend(observations[i], more.observations[i]);
  extend(players, more.players);
  extend(actions, more.actions);
  extend(num_legal, more.num_legal);
  extend(value_targets, more.value_targets);
  extend(legal, more.legal);
  extend(policies, more.policies);
  extend(lengths, more.lengths);
  extend(returns, more.returns);
  extend(truncated, more.truncated);
  extend(num_moves, more.num_moves);
  extend(moves, more.moves);
  extend(simulations, more.simulations);
}

void Recorder::add_decision(const Game& game, const void* state, const Position& position,
                            const Analysis& analysis) {
  const std::vector<Field>& fields = game.info().observation;
  episode_.observations.resize(fields.size());
  std::vector<std::byte*> rows;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    std::vector<std::byte>& column = episode_.observations[i];
    column.resize(column.size() + fields[i].bytes);
    rows.push_back(column.data() + column.size() - fields[i].bytes);
  }
  game.observe(state, rows);
  episode_.players.push_back(position.player);
  episode_.actions.push_back(analysis.action);
  episode_.num_legal.push_back(static_cast<std::uint32_t>(analysis.actions.size()));
  extend(episode_.legal, analysis.actions);
  extend(episode_.policies, analysis.policy);
  simulations_ += analysis.simulations;
  extend(before_, std::span(position.returns).first(scoring_->width));
  extend(estimates_, analysis.values);
  trust_.push_back(analysis.proven || analysis.explores ? 1 : 0);
}

void Recorder::add_move(Action move, bool by_chance, const Position& position) {
  episode_.moves.push_back(move);
  if (!by_chance && after_.size() < before_.size()) {
    extend(after_, std::span(position.returns).first(scoring_->width));
  }
}

// The target is Watkins's Q(lambda) return, with lambda = 1 - search_weight: going backwards, each
// row mixes the search's value into the target of the row after it. What follows a proof or an
// exploring move says less than the search did, and is left out. A weight of 0 is the bare outcome.
const Episodes& Recorder::finish(const Position& last, std::span<const double> remainder,
                                 double search_weight) {
  const std::size_t width = scoring_->width;
  std::vector<double> target(width);
  std::ranges::copy(remainder, target.begin());
  episode_.value_targets.resize(size() * width);
  const double* next = last.returns.data();
  for (std::size_t row = size(); row-- > 0; next = &before_[row * width]) {
    const double weight = search_weight > 0 && trust_[row] != 0 ? 1 : search_weight;
    for (std::size_t i = 0; i < width; ++i) {
      const std::size_t at = (row * width) + i;
      const double after = scoring_->discount_after_chance ? next[i] : after_[at];
      const double outcome =
          after - before_[at] + (scoring_->discount * (next[i] - after + target[i]));
      target[i] = std::lerp(outcome, estimates_[at], weight);
    }
    for (std::size_t i = 0; i < width; ++i) {
      const std::size_t seat =
          (static_cast<std::size_t>(episode_.players[row]) + i) % scoring_->num_players;
      episode_.value_targets[(row * width) + i] =
          static_cast<float>(scoring_->view(target.data(), static_cast<int>(seat)) + 0.0);
    }
  }
  episode_.lengths = {static_cast<std::uint32_t>(size())};
  episode_.returns = last.returns;
  episode_.truncated = {static_cast<std::uint8_t>(last.player != kTerminal)};
  episode_.num_moves = {static_cast<std::uint32_t>(episode_.moves.size())};
  episode_.simulations = {simulations_};
  return episode_;
}

}  // namespace quickwood
