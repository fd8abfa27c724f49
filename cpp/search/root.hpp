// What is kept for the root alone, and how a move is chosen from it.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "quickwood/game.hpp"
#include "search/layout.hpp"

namespace quickwood {

inline constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

struct RootMove {
  Action action = 0;
  float prior = 0;  // the evaluator's

  // Set by the rule before a search.
  float noisy_prior = 0;
  double urgency = 0;  // unvisited moves are tried from the most urgent down
  std::uint32_t earlier_visits = 0;

  // Set after it.
  std::uint32_t visits = 0;
  double q = 0;
  Status status = Status::open;
  std::uint32_t distance = 0;
  double weight = 0;                  // its share of the policy, at any scale
  std::pair<double, double> merit{};  // the rule plays the move with the most
};

struct Root {
  std::vector<RootMove> moves;  // aligned with the root's edges
  std::uint64_t plan = 0;       // the simulations that a rule spreads, or kUnlimited
};

enum class Stop : std::uint8_t { simulations, seconds, proof, stop, capacity };

// Values are reward still to come, for the player at the root. Arrays follow the game's order.
struct Analysis {
  Action action = 0;
  std::vector<Action> actions;
  std::vector<std::uint32_t> visits;
  std::vector<double> q, prior, policy;
  double value = 0;
  bool proven = false;
  std::vector<Action> line;
  std::uint64_t simulations = 0;
  std::size_t nodes = 0;
  Stop stopped_by = Stop::simulations;
  // For value targets: the value of the policy's likeliest move, as Scoring lays it out, and
  // whether `action` is a less likely one.
  std::vector<double> values;
  bool explores = false;
};

// Indices of moves.
struct Chosen {
  std::size_t played;
  std::size_t likeliest;  // of those visited, if any were
};

// Fills in the arrays and the value, given `analysis.actions` and `analysis.proven`.
Chosen choose_move(std::span<const RootMove> moves, double temperature, Random& random,
                   Analysis& analysis);

}  // namespace quickwood
