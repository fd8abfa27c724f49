#include "search/root.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "search/solver.hpp"

namespace quickwood {
namespace {

bool outranks(const RootMove& move, const RootMove& other) {
  return is_better_proof(move.q, move.distance, other.q, other.distance);
}

// The rule's favourite among the unproven moves, unless the best proven move is as good. A tie
// with a proven loss goes to the move that still has a chance.
const RootMove& best_move(std::span<const RootMove> moves, bool root_proven) {
  const RootMove* proof = nullptr;
  const RootMove* favourite = nullptr;
  for (const RootMove& move : moves) {
    if (!is_proven(move.status)) {
      if (favourite == nullptr || move.merit > favourite->merit) favourite = &move;
    } else if (proof == nullptr || outranks(move, *proof)) {
      proof = &move;
    }
  }
  if (proof == nullptr) return favourite == nullptr ? moves.front() : *favourite;
  if (favourite == nullptr || root_proven) return *proof;
  const bool as_good = proof->q < 0 ? proof->q > favourite->q : proof->q >= favourite->q;
  return as_good && proof->status != Status::lost ? *proof : *favourite;
}

// The rule's weights on the unproven moves; or equal ones on `best` and the proofs that tie with
// it.
std::vector<double> policy_of(std::span<const RootMove> moves, const RootMove& best) {
  std::vector<double> policy(moves.size());
  const auto fill = [&](auto weight_of) {
    std::ranges::transform(moves, policy.begin(), [&](const RootMove& move) -> double {
      if (is_proven(best.status)) return is_proven(move.status) && !outranks(best, move) ? 1 : 0;
      return is_proven(move.status) ? 0 : weight_of(move);
    });
    return std::reduce(policy.begin(), policy.end());
  };
  double total = fill([](const RootMove& move) { return move.weight; });
  if (total == 0) total = fill([](const RootMove& move) { return move.prior; });
  if (total == 0) total = fill([](const RootMove&) { return 1.0; });
  for (double& share : policy) share /= total;
  return policy;
}

// Draws in proportion to policy^(1 / temperature), by the Gumbel-max trick, which cannot overflow.
std::size_t draw(std::span<const double> policy, double temperature, Random& random) {
  std::size_t drawn = 0;
  double highest = -kInfinity;
  for (std::size_t i = 0; i < policy.size(); ++i) {
    if (policy[i] == 0) continue;
    const double score =
        std::log(policy[i]) - (temperature * std::log(-std::log(random.uniform())));
    if (score >= highest) {
      highest = score;
      drawn = i;
    }
  }
  return drawn;
}

}  // namespace

Chosen choose_move(std::span<const RootMove> moves, double temperature, Random& random,
                   Analysis& analysis) {
  const RootMove& best = best_move(moves, analysis.proven);
  const std::vector<double> policy = policy_of(moves, best);
  const std::size_t chosen = temperature > 0 ? draw(policy, temperature, random)
                                             : static_cast<std::size_t>(&best - moves.data());
  analysis.action = moves[chosen].action;
  analysis.value = best.q;

  std::vector<std::size_t> indices(moves.size());
  std::iota(indices.begin(), indices.end(), 0);
  const auto action_at = [&](std::size_t index) { return moves[index].action; };
  const bool aligned = std::ranges::equal(moves, analysis.actions, {}, &RootMove::action);
  if (!aligned) std::ranges::sort(indices, {}, action_at);
  double prior_mass = 0;
  for (const RootMove& move : moves) prior_mass += move.prior;
  analysis.visits.resize(moves.size());
  for (auto* column : {&analysis.q, &analysis.prior, &analysis.policy})
    column->resize(moves.size());
  for (std::size_t i = 0; i < moves.size(); ++i) {
    const std::size_t index =
        aligned ? i : *std::ranges::lower_bound(indices, analysis.actions[i], {}, action_at);
    analysis.visits[i] = moves[index].visits;
    analysis.q[i] = moves[index].q;
    analysis.prior[i] = moves[index].prior / prior_mass;
    analysis.policy[i] = policy[index];
  }
  const auto standing = [&](std::size_t i) {
    return std::tuple(moves[i].visits > 0, policy[i], ~moves[i].action);
  };
  const std::size_t likeliest = std::ranges::max(indices, {}, standing);
  analysis.explores = policy[chosen] < policy[likeliest];
  return {chosen, analysis.explores ? likeliest : chosen};
}

}  // namespace quickwood
