// The record of self-play: a row for each decision, and its value target.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "quickwood/game.hpp"
#include "search/root.hpp"
#include "search/scoring.hpp"

namespace quickwood {

// Finished episodes, end to end.
struct Episodes {
  void append(const Episodes& more);

  // By row.
  std::vector<std::vector<std::byte>> observations;  // by field
  std::vector<int> players;
  std::vector<Action> actions;
  std::vector<std::uint32_t> num_legal;
  std::vector<float> value_targets;  // Scoring::width for each row, from the player to move on
  // By legal action.
  std::vector<Action> legal;
  std::vector<float> policies;
  // By episode.
  std::vector<std::uint32_t> lengths;
  std::vector<double> returns;  // one a seat
  std::vector<std::uint8_t> truncated;
  std::vector<std::uint32_t> num_moves;
  std::vector<Action> moves;  // from the initial state, opening and chance included
  std::vector<std::uint64_t> simulations;
};

// Writes one episode as it is played.
class Recorder {
 public:
  explicit Recorder(const Scoring& scoring) : scoring_(&scoring) {}

  void add_decision(const Game& game, const void* state, const Position& position,
                    const Analysis& analysis);
  // `position` is the one that `move` leads to.
  void add_move(Action move, bool by_chance, const Position& position);
  std::size_t size() const { return episode_.players.size(); }
  std::span<const Action> moves() const { return episode_.moves; }

  // `remainder` is the value of the last position, or empty for 0.
  const Episodes& finish(const Position& last, std::span<const double> remainder,
                         double search_weight);

 private:
  const Scoring* scoring_;
  Episodes episode_;
  std::uint64_t simulations_ = 0;
  // By row; the first three have Scoring::width numbers for each.
  std::vector<double> before_;       // the returns at the decision
  std::vector<double> after_;        // and after its move, before any chance step
  std::vector<double> estimates_;    // the search's value
  std::vector<std::uint8_t> trust_;  // whether the estimate is a better target than what followed
};

}  // namespace quickwood
