// Threads, batches, the cache, tree reuse, the memory cap and errors, in each node layout.
#include <limits>
#include <stdexcept>

#include "expect.hpp"
#include "games.hpp"
#include "searcher.hpp"

namespace quickwood::testing {
namespace {

// Too deep to be proven.
constexpr Shape kDeep{.players = 3, .payoffs = Payoffs::general, .chance = true, .depth = 60};

// Calls `test` on a compact tree, a general one, and one that stores states.
void for_each_setup(const std::function<void(const Game&, Options, Leaves)>& test) {
  const GameOf replayed(RandomGame<Replayed>{kDeep});
  const GameOf stored(RandomGame<Stored>{kDeep});
  for (const Game* game :
       std::array<const Game*, 3>{&built_in("connect-four"), &replayed, &stored}) {
    for_each_search(every_rule(), [&](Options options, Leaves leaves) {
      test(*game, std::move(options), leaves);
      expect_equal(stored.rules().states_alive(), 0);
    });
  }
}

void for_each_evaluated_setup(const std::function<void(const Game&, Options)>& test) {
  for_each_setup([&](const Game& game, Options options, Leaves leaves) {
    if (leaves == Leaves::evaluated) test(game, std::move(options));
  });
}

TEST(threads_do_not_change_a_result) {
  for_each_setup([](const Game& game, Options options, Leaves leaves) {
    options.batch_size = 8;  // fewer than the trees, so seats change hands
    options.cache = 1 << 20;
    const auto alone = Searcher(game, options, leaves).search(11, 60);
    for (const Analysis& analysis : alone) expect_equal(visits_of(analysis), 60);
    for (const std::size_t threads : {2, 5}) {
      options.threads = threads;
      expect(same(Searcher(game, options, leaves).search(11, 60), alone));
    }
  });
}

TEST(a_cache_of_any_size_saves_evaluations_and_changes_no_result) {
  for_each_evaluated_setup([](const Game& game, Options options) {
    options.threads = 2;
    Searcher plain(game, options, Leaves::evaluated);
    const auto expected = plain.search(8, 100);
    for (const std::size_t bytes : {16, 2 << 10, 1 << 20}) {
      options.cache = bytes;
      Searcher cached(game, options, Leaves::evaluated);
      expect(same(cached.search(8, 100), expected));
      expect(cached.evaluator.positions < plain.evaluator.positions);
    }
  });
}

TEST(a_new_version_drops_the_cache_and_the_tree) {
  for_each_evaluated_setup([](const Game& game, Options options) {
    options.cache = 1 << 20;
    Searcher used(game, options, Leaves::evaluated);
    Searcher fresh(game, options, Leaves::evaluated);
    used.think({}, 100);
    used.evaluator.version = fresh.evaluator.version = 1;
    const Analysis analysis = used.think({}, 100);
    expect_equal(visits_of(analysis), 100);
    expect(analysis.prior == fresh.think({}, 100).prior);
  });
}

TEST(one_tree_fills_a_batch_with_many_leaves) {
  for_each_evaluated_setup([](const Game& game, const Options& options) {
    Searcher searcher(game, options, Leaves::evaluated);
    searcher.evaluator.after_call = [&](Batch& batch) {
      expect_equal(batch.legal().offsets.size(), batch.size() + 1);
      for (const int player : batch.legal().players) expect(player >= 0);
    };
    expect_equal(visits_of(searcher.think({}, 1500)), 1500);
    expect(searcher.evaluator.largest_batch <= options.batch_size);
    expect(searcher.evaluator.calls < 1500 / 3);
  });
}

TEST(a_kept_tree_goes_on_from_the_visits_of_its_subtree) {
  for_each_setup([](const Game& game, const Options& options, Leaves leaves) {
    Searcher searcher(game, options, leaves);
    searcher.think({}, 200);
    Analysis analysis = searcher.think({}, 100);
    expect_equal(visits_of(analysis), 300);

    std::vector<Action> moves;
    for (int turn = 0; turn < 6; ++turn) {
      const auto chosen = std::ranges::find(analysis.actions, analysis.action);
      const std::uint32_t kept = analysis.visits[chosen - analysis.actions.begin()];
      moves.push_back(analysis.action);
      const bool direct = Owned(game, moves).position.player != kChance;
      while (Owned(game, moves).position.player == kChance) moves.push_back(0);
      analysis = searcher.think(moves, 100);
      // One of the kept visits was the position's own evaluation.
      if (direct) expect_equal(visits_of(analysis), kept - 1 + analysis.simulations);
    }
  });
}

TEST(a_full_tree_recycles_and_goes_on) {
  for_each_setup([](const Game& game, Options options, Leaves leaves) {
    options.memory = game.stores_states() ? 256 << 10 : 24 << 10;
    options.solve = false;
    Searcher searcher(game, options, leaves);
    const Analysis analysis = searcher.think({}, 2500);
    expect_equal(visits_of(analysis), 2500);
    expect(analysis.nodes < 1250);
    expect_equal(visits_of(searcher.think({}, 500)), 3000);
  });
}

TEST(stored_states_stay_within_the_cap) {
  const GameOf game(RandomGame<Stored>{kDeep});
  Options options = options_for(every_rule()[1]);
  options.memory = 200 * RandomGame<Stored>::kStateBytes;
  Searcher searcher(game, options, Leaves::evaluated);
  long most = 0;
  searcher.evaluator.after_call = [&](Batch&) {
    most = std::max(most, game.rules().states_alive());
  };
  searcher.think({}, 3000);
  expect(most > 100 && most <= 200);
}

TEST(recycling_keeps_a_proof_exact) {
  const GameOf game(RandomGame<Stored>{{.chance = true, .depth = 5}});
  const auto first = game.rules().initial_state();
  const double exact = game.rules().exact_value(first)[game.rules().current_player(first)];
  for_each_search(every_thorough_rule(), [&](Options options, Leaves leaves) {
    options.memory = 136 << 10;
    const Analysis analysis = Searcher(game, options, leaves).think({}, 100'000);
    expect(analysis.proven && analysis.nodes < 364);  // the whole game
    expect_near(analysis.value, exact, 1e-9);
  });
}

TEST(a_cap_that_holds_no_position_is_refused) {
  for_each_setup([](const Game& game, Options options, Leaves leaves) {
    options.memory = 16;
    expect_error<std::invalid_argument>([&] { Searcher(game, options, leaves).think({}, 10); });
  });
}

// A leaf left in flight would block simulations, or take their visits.
void expect_usable(Searcher& searcher) {
  const Analysis before = searcher.think({}, 0);
  const Analysis after = searcher.think({}, 100);
  expect_equal(after.simulations, 100);
  expect_equal(visits_of(after), visits_of(before) + 100);
  expect(std::isfinite(after.value));
}

TEST(a_search_goes_on_after_its_evaluator_fails) {
  for_each_evaluated_setup([](const Game& game, Options options) {
    options.cache = 1 << 20;
    options.threads = 3;
    for (const std::size_t good_calls : {0, 1, 30}) {
      Searcher searcher(game, options, Leaves::evaluated);
      HashEvaluator& evaluator = searcher.evaluator;
      const auto fail_later = [&](const std::function<void()>& fault) {
        evaluator.after_call = [&evaluator, fault, last = evaluator.calls + good_calls](Batch&) {
          if (evaluator.calls == last + 1) fault();
        };
      };
      fail_later([] { throw std::domain_error("the evaluator's own"); });
      expect_error<std::domain_error>([&] { searcher.think({}, 5000); });
      expect_usable(searcher);

      fail_later([&] { evaluator.values.back() = std::numeric_limits<double>::quiet_NaN(); });
      expect_error<EvaluatorError>([&] { searcher.think({}, 5000); });
      expect_usable(searcher);

      fail_later([&] { std::ranges::fill(evaluator.logits, static_cast<float>(kInfinity)); });
      expect_error<EvaluatorError>([&] { searcher.search(6, 5000); });
      for (const Analysis& analysis : searcher.search(6, 20)) expect_equal(visits_of(analysis), 20);
    }
  });
}

TEST(two_batches_in_flight_give_one_result_on_any_threads_and_survive_an_error) {
  for_each_evaluated_setup([](const Game& game, Options options) {
    options.cache = 1 << 20;
    options.batch_size = 4;
    Searcher alone(game, options, Leaves::evaluated);
    options.batches_in_flight = 2;
    options.threads = 3;
    Searcher searcher(game, options, Leaves::evaluated);
    expect(same(alone.search(19, 15), searcher.search(19, 15)));

    searcher.evaluator.version = 1;
    searcher.evaluator.after_call = [](Batch&) { throw std::domain_error("the evaluator's own"); };
    expect_error<std::domain_error>([&] { searcher.search(19, 15); });
    searcher.evaluator.after_call = {};
    for (const Analysis& analysis : searcher.search(19, 15)) expect_equal(visits_of(analysis), 15);
  });
}

TEST(a_search_goes_on_after_its_game_fails) {
  bool broken = true;
  const GameOf game(DeadEnd<Stored>{&broken});
  for_each_search(every_rule(), [&](Options options, Leaves leaves) {
    options.threads = 3;
    Searcher searcher(game, options, leaves);
    broken = true;
    expect_equal(expect_error<GameError>([&] { searcher.search(6, 500); }).moves.size(), 2);
    expect_equal(expect_error<GameError>([&] { searcher.think({}, 500); }).moves.size(), 3);
    broken = false;
    expect_usable(searcher);
  });
}

TEST(a_deadline_or_a_poll_stops_every_thread_with_a_move) {
  for_each_search(every_rule(), [](Options options, Leaves leaves) {
    options.threads = 3;
    options.batch_size = 4;
    Searcher searcher(built_in("connect-four"), options, leaves);
    const auto expect_stop = [&](Watch&& watch, Stop reason) {
      for (const Analysis& analysis : searcher.search(9, kUnlimited, std::move(watch))) {
        expect(analysis.stopped_by == reason);
        expect_equal(visits_of(analysis), analysis.simulations);
        expect_near(std::reduce(analysis.policy.begin(), analysis.policy.end()), 1, 1e-9);
      }
    };
    expect_stop(Watch(0.03), Stop::seconds);
    expect_stop(Watch(kInfinity, [polls = 0]() mutable { return ++polls > 2; }), Stop::stop);
  });
}

}  // namespace
}  // namespace quickwood::testing
