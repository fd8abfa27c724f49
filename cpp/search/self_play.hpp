// Plays many games at once. A seat starts its next game as soon as the last one ends.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "search/episodes.hpp"
#include "search/forest.hpp"

namespace quickwood {

struct SelfPlayOptions {
  std::uint64_t games = 0;
  std::uint64_t simulations = 0;
  double temperature = 0;
  std::uint64_t temperature_moves = kUnlimited;  // later decisions take the best move
  std::uint32_t opening_moves = 0;               // a game starts with up to this many at random
  double search_value_weight = 0;                // see Recorder::finish()
};

class SelfPlay final : public Agenda {
 public:
  SelfPlay(Forest& forest, const SelfPlayOptions& options);
  SelfPlay(const SelfPlay&) = delete;
  SelfPlay& operator=(const SelfPlay&) = delete;
  ~SelfPlay() override;

  // Plays for a moment, or for one move if `watch` is timed. Returns the games that ended.
  Episodes advance(Evaluator* evaluator, Watch& watch);
  bool done() const { return ended_ == options_.games; }

  bool next(std::size_t seat, Search& search, Stop halted_by, Workspace& workspace) override;
  bool pauses(const Watch& watch) const override;

 private:
  class Table;

  std::unique_ptr<Table> deal(Search& search);
  bool take_turn(Table& table, Search& search, Stop halted_by);
  void end(Table& table, std::span<const double> remainder);

  Forest& forest_;
  SelfPlayOptions options_;
  std::vector<std::unique_ptr<Table>> tables_;  // by seat
  std::uint64_t started_ = 0;
  std::uint64_t ended_ = 0;
  Episodes finished_;
  std::chrono::steady_clock::time_point pause_at_;
};

}  // namespace quickwood
