// Every kind of game is searched to its known value, by every rule.
#include "expect.hpp"
#include "games.hpp"
#include "searcher.hpp"

namespace quickwood::testing {
namespace {

template <class Tail>
void expect_exact_values(Shape shape) {
  for (shape.seed = 0; shape.seed < 4; ++shape.seed) {
    const GameOf game(RandomGame<Tail>{shape});
    const auto first = game.rules().initial_state();
    const double exact = game.rules().exact_value(first)[game.rules().current_player(first)];
    for_each_search(every_thorough_rule(), [&](const Options& options, Leaves leaves) {
      const Analysis analysis = Searcher(game, options, leaves).think({}, 100'000);
      expect(analysis.proven && analysis.stopped_by == Stop::proof);
      expect_near(analysis.value, exact, 1e-9);
    });
  }
}

void expect_exact_values(const Shape& shape) {
  expect_exact_values<Replayed>(shape);
  expect_exact_values<Stored>(shape);
}

TEST(rivals_reach_minimax) { expect_exact_values({}); }
TEST(listed_chance_reaches_expectimax) { expect_exact_values({.chance = true}); }
TEST(partners_reach_their_best) { expect_exact_values({.payoffs = Payoffs::shared}); }

TEST(one_player_reaches_the_discounted_best) {
  expect_exact_values({.players = 1, .payoffs = Payoffs::general, .discount = 0.9});
}

TEST(three_players_reach_max_n_with_chance_and_a_discount) {
  expect_exact_values({.players = 3, .payoffs = Payoffs::general, .chance = true, .discount = 0.8});
}

template <class Tail>
void expect_the_lottery_is_taken() {
  const GameOf<Lottery<Tail>> game;
  for_each_search(every_thorough_rule(), [&](Options options, Leaves leaves) {
    options.solve = false;
    const Analysis analysis = Searcher(game, options, leaves).think({}, 10'000);
    expect_equal(analysis.q[0], 0.25);
    expect_near(analysis.q[1], 0.5, 0.12);  // 70 seeds or more: 3.5 standard errors
    expect_near(analysis.nodes, 3 + std::sqrt(analysis.visits[1]), 2);
  });
}

TEST(sampled_chance_widens_and_nears_its_mean) {
  expect_the_lottery_is_taken<Replayed>();
  expect_the_lottery_is_taken<Stored>();
}

template <class Tail>
void expect_the_shuttle_is_searched() {
  const GameOf<Shuttle<Tail>> game;
  for_each_search(every_rule(), [&](const Options& options, Leaves leaves) {
    const Analysis analysis = Searcher(game, options, leaves).think({}, 600);
    expect_equal(analysis.action, 1);
    expect_near(analysis.value, 1.8, 0.2);  // at best 1 + 1/2 + 1/4 + ...
    expect_equal(analysis.nodes, 601);
    expect(!analysis.proven);
  });
}

TEST(an_endless_cycle_gains_one_position_a_simulation) {
  expect_the_shuttle_is_searched<Replayed>();
  expect_the_shuttle_is_searched<Stored>();
}

template <class Tail>
void expect_the_corridor_is_walked(Leaves leaves) {
  const GameOf<Corridor<Tail>> game;
  Options options = options_for(every_rule()[1]);
  options.batch_size = 1;
  Searcher searcher(game, options, leaves);
  const Analysis analysis = searcher.think({}, kUnlimited);
  expect(analysis.proven);
  expect_equal(analysis.value, 1);
  expect_equal(analysis.line.size(), Corridor<Tail>::kLength);

  const Analysis reply = searcher.think({0}, kUnlimited);
  expect_equal(reply.value, -1);
  expect_equal(reply.simulations, 0);
}

TEST(a_deep_corridor_is_proven_and_rerooted) {
  expect_the_corridor_is_walked<Replayed>(Leaves::evaluated);
  expect_the_corridor_is_walked<Stored>(Leaves::rolled_out);
}

// The number of lines of play that are `depth` moves long.
std::size_t count_lines(const Game& game, const void* state, const Position& position, int depth) {
  if (depth == 1) return position.actions.size();
  std::size_t count = 0;
  Slot next(game);
  Position reached;
  for (const Action& action : position.actions) {
    game.advance(state, {&action, 1}, next.data(), reached);
    count += count_lines(game, next.data(), reached, depth - 1);
  }
  return count;
}

TEST(the_built_in_games_have_their_known_numbers_of_lines) {
  const auto count = [](const Game& game, int depth) {
    const Owned first(game);
    return count_lines(game, first.data(), first.position, depth);
  };
  // 15,120 lines of five moves, of which 1,440 are wins.
  expect_equal(count(built_in("tic-tac-toe"), 6), (15'120 - 1'440) * 4);
  // Seven lines fill a column in six moves.
  expect_equal(count(built_in("connect-four"), 7), 823'543 - 7);
}

TEST(tic_tac_toe_is_lost_by_answering_the_centre_at_an_edge) {
  for_each_search(every_thorough_rule(), [](const Options& options, Leaves leaves) {
    const auto value_after = [&](const std::vector<Action>& moves) {
      const Analysis analysis =
          Searcher(built_in("tic-tac-toe"), options, leaves).think(moves, 1'000'000);
      expect(analysis.proven);
      return analysis.value;
    };
    expect_equal(value_after({4, 1}), 1);
    expect_equal(value_after({4, 0}), 0);
  });
}

// Rescaled Gumbel on arbitrary values is greedy, and may never try the reply that wins.
TEST(connect_four_takes_a_win_and_blocks_a_threat) {
  for_each_search(every_thorough_rule(), [](const Options& options, Leaves leaves) {
    Searcher searcher(built_in("connect-four"), options, leaves);
    expect_equal(searcher.think({3, 0, 3, 0, 3}, 1000).action, 3);
    const Analysis win = searcher.think({3, 0, 3, 0, 3, 0}, 1000);
    expect(win.proven && win.line == std::vector<Action>{3});
  });
}

}  // namespace
}  // namespace quickwood::testing
