// Drives the core as the bindings do.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <numeric>
#include <string_view>
#include <tuple>

#include "games/registry.hpp"
#include "search/forest.hpp"

namespace quickwood::testing {

inline const Game& built_in(const std::string& name) {
  static std::map<std::string, std::shared_ptr<const Game>> games;
  return *games.try_emplace(name, built_in_games().at(name)()).first->second;
}

// Each rule, with its noise on.
inline std::array<AnyRule, 3> every_rule() {
  return {Uct(0.6), Puct({1.25, 19652, 0.1, 1, 0.25, 0}), Gumbel({16, 1, 0.1, 50, true, true})};
}

// Each rule, set to explore so widely that it soon has seen all of a small game.
inline std::array<AnyRule, 3> every_thorough_rule() {
  return {Uct(50), Puct({50, 19652, 0, 1, 0, 0}), Gumbel({16, 0, 0, 50, true, true})};
}

inline Options options_for(const AnyRule& rule) {
  return {.rule = rule, .batch_size = 32, .width = 32, .memory = 256 << 20, .seed = 1};
}

// A state and its description.
class Owned {
 public:
  Owned(const Game& game, const std::vector<Action>& moves = {}) : game_(game), slot_(game) {
    Slot first(game);
    game.start(first.data());
    game.advance(first.data(), moves, slot_.data(), position);
    game.release(first.data());
  }
  Owned(const Owned&) = delete;
  ~Owned() { game_.release(slot_.data()); }
  const void* data() const { return slot_.data(); }

  Position position;

 private:
  const Game& game_;
  Slot slot_;
};

// Logits and small values that are a hash of the observation and the version.
class HashEvaluator final : public Evaluator {
 public:
  explicit HashEvaluator(const Game& game) : info_(game.info()) {}

  bool is_versioned() const override { return true; }
  bool has_changed() override { return std::exchange(seen_version_, version) != version; }

  Outputs collect(Batch& batch) override {
    ++calls;
    positions += batch.size();
    largest_batch = std::max(largest_batch, batch.size());
    const auto seats = static_cast<std::size_t>(info_.num_players);
    const std::size_t bytes = info_.observation[0].bytes;
    const auto* rows = reinterpret_cast<const char*>(batch.observations(0).get());
    // New buffers, so that a sanitizer sees any read of an earlier call's.
    logits = std::vector<float>(batch.size() * info_.num_actions);
    values = std::vector<double>(batch.size() * seats);
    for (std::size_t row = 0; row < batch.size(); ++row) {
      Random random(std::hash<std::string_view>{}({rows + (row * bytes), bytes}) + version);
      for (std::size_t i = 0; i < info_.num_actions; ++i) {
        logits[(row * info_.num_actions) + i] = static_cast<float>(random.uniform());
      }
      for (std::size_t i = 0; i < seats; ++i)
        values[(row * seats) + i] = (random.uniform() - 0.5) / 4;
    }
    if (after_call) after_call(batch);
    return {.logits = logits.data(),
            .row_stride = info_.num_actions,
            .values = values.data(),
            .num_values = seats};
  }

  std::uint64_t version = 0;
  std::function<void(Batch&)> after_call;
  std::vector<float> logits;
  std::vector<double> values;
  std::size_t calls = 0;
  std::size_t positions = 0;
  std::size_t largest_batch = 0;

 private:
  const GameInfo& info_;
  std::uint64_t seen_version_ = 0;
};

enum class Leaves : std::uint8_t { rolled_out, evaluated };

// A forest with its evaluator. States are named by the moves that lead to them.
class Searcher {
 public:
  Searcher(const Game& game, const Options& options, Leaves leaves)
      : evaluator(game),
        game_(game),
        used_(leaves == Leaves::evaluated ? &evaluator : nullptr),
        forest_(game, options, used_ == nullptr) {}

  Analysis think(const std::vector<Action>& moves, std::uint64_t simulations) {
    Watch watch;
    return forest_.think(Owned(game_, moves).data(), simulations, 0, used_, watch);
  }

  // `count` trees, which take the first moves in turn. They are the initial state's where a first
  // move leads to chance.
  std::vector<Analysis> search(std::size_t count, std::uint64_t simulations,
                               Watch&& watch = Watch()) {
    const Owned first(game_);
    std::deque<Owned> owned;
    std::vector<const void*> states;
    for (std::size_t i = 0; i < count; ++i) {
      const auto& actions = first.position.actions;
      const Owned& next = owned.emplace_back(game_, std::vector{actions[i % actions.size()]});
      states.push_back(next.position.player >= 0 ? next.data() : first.data());
    }
    return forest_.search(states, simulations, used_, watch);
  }

  HashEvaluator evaluator;

 private:
  const Game& game_;
  Evaluator* used_;
  Forest forest_;
};

// Calls `test(options, leaves)` for each rule, with rollouts and with an evaluator.
inline void for_each_search(const std::array<AnyRule, 3>& rules,
                            const std::function<void(Options, Leaves)>& test) {
  for (const AnyRule& rule : rules) {
    for (const Leaves leaves : {Leaves::rolled_out, Leaves::evaluated}) {
      test(options_for(rule), leaves);
    }
  }
}

inline std::uint32_t visits_of(const Analysis& analysis) {
  return std::reduce(analysis.visits.begin(), analysis.visits.end());
}

inline bool same(const std::vector<Analysis>& some, const std::vector<Analysis>& others) {
  const auto parts = [](const Analysis& analysis) {
    return std::tie(analysis.action, analysis.visits, analysis.q, analysis.policy, analysis.line,
                    analysis.simulations, analysis.nodes);
  };
  return std::ranges::equal(some, others, {}, parts, parts);
}

}  // namespace quickwood::testing
