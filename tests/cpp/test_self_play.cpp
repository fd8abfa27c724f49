// Self-play, in each node layout.
#include "expect.hpp"
#include "games.hpp"
#include "search/self_play.hpp"
#include "searcher.hpp"

namespace quickwood::testing {
namespace {

constexpr SelfPlayOptions kPlay{.games = 12,
                                .simulations = 20,
                                .temperature = 1,
                                .opening_moves = 3,
                                .search_value_weight = 0.5};

Episodes play(const Game& game, const Options& options, Leaves leaves) {
  HashEvaluator evaluator(game);
  evaluator.after_call = [&](Batch&) { evaluator.version = evaluator.calls / 50; };
  Forest forest(game, options, leaves == Leaves::rolled_out);
  SelfPlay self_play(forest, kPlay);
  Episodes episodes;
  while (!self_play.done()) {
    Watch watch;
    episodes.append(self_play.advance(leaves == Leaves::evaluated ? &evaluator : nullptr, watch));
  }
  return episodes;
}

TEST(self_play_records_whole_games_on_any_number_of_threads) {
  const GameOf stored(
      RandomGame<Stored>{{.players = 3, .payoffs = Payoffs::general, .chance = true, .depth = 9}});
  for (const Game* game : std::array<const Game*, 2>{&built_in("connect-four"), &stored}) {
    for_each_search(every_rule(), [&](Options options, Leaves leaves) {
      options.batch_size = 5;
      options.cache = 1 << 20;
      const Episodes alone = play(*game, options, leaves);
      expect_equal(alone.lengths.size(), kPlay.games);
      const std::vector<Action> first(alone.moves.begin(),
                                      alone.moves.begin() + alone.num_moves[0]);
      expect(Owned(*game, first).position.player == kTerminal);
      options.threads = 3;
      const Episodes shared = play(*game, options, leaves);
      expect(shared.moves == alone.moves && shared.value_targets == alone.value_targets);
      expect_equal(stored.rules().states_alive(), 0);
    });
  }
}

}  // namespace
}  // namespace quickwood::testing
