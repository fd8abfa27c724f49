// Small games with known values, which between them cover the game model.
#pragma once

#include <memory>
#include <variant>

#include "quickwood/game.hpp"

namespace quickwood::testing {

// A state's last member. This one keeps it plain, so that the search replays moves.
using Replayed = std::monostate;
// This one makes the search store states. Its use count tells how many are alive.
using Stored = std::shared_ptr<const int>;

// What the games share: a state with an `id`, which is also its observation.
template <class Tail>
class TestGame {
 public:
  static constexpr std::size_t kStateBytes = std::is_same_v<Tail, Stored> ? 1000 : 0;

  struct State {
    bool operator==(const State&) const = default;
    std::uint64_t id = 0;
    std::uint32_t depth = 0;
    double totals[3] = {};
    Tail tail = {};
  };

  explicit TestGame(GameInfo info, std::uint64_t first_id = 0) : info_(std::move(info)) {
    info_.observation = {{"", "uint64", {1}, sizeof(std::uint64_t)}};
    first_.id = first_id;
    if constexpr (kStateBytes > 0) first_.tail = std::make_shared<const int>();
  }

  const GameInfo& info() const { return info_; }
  State initial_state() const { return first_; }
  long states_alive() const { return first_.tail.use_count() - 1; }
  static std::size_t state_bytes(const State&, const State&) { return kStateBytes; }

  void legal_actions(const State&, std::vector<Action>& actions) const {
    for (Action action = 0; action < info_.num_actions; ++action) actions.push_back(action);
  }
  static void returns(const State& state, std::span<double> totals) {
    std::copy_n(state.totals, totals.size(), totals.begin());
  }
  static void observe(const State& state, std::span<std::byte* const> fields) {
    std::memcpy(fields[0], &state.id, sizeof(state.id));
  }

 private:
  GameInfo info_;
  State first_;
};

struct Shape {
  int players = 2;
  Payoffs payoffs = Payoffs::zero_sum;
  bool chance = false;
  double discount = 1;
  std::uint32_t depth = 4;
  std::uint64_t seed = 0;
};

// Three ways on from each position. Turns, chance steps and step rewards come from a hash.
template <class Tail>
class RandomGame : public TestGame<Tail> {
 public:
  using State = typename TestGame<Tail>::State;

  explicit RandomGame(Shape shape)
      : TestGame<Tail>({.name = "random",
                        .num_actions = 3,
                        .num_players = shape.players,
                        .payoffs = shape.payoffs,
                        .discount = shape.discount,
                        .max_moves = 20},
                       Random(shape.seed)()),
        shape_(shape) {}

  bool is_terminal(const State& state) const { return state.depth == shape_.depth; }
  int current_player(const State& state) const {
    if (shape_.chance && state.depth > 0 && (state.id >> 32) % 3 == 0) return kChance;
    return static_cast<int>(state.id % shape_.players);
  }
  static void chance_outcomes(const State&, std::vector<Action>& outcomes,
                              std::vector<double>& probabilities) {
    outcomes = {0, 1, 2, 1000};
    probabilities = {0.5, 0.125, 0, 0.375};
  }
  void play(State& state, Action action) const {
    Random random(state.id + action);
    state.id = random();
    ++state.depth;
    for (double& total : state.totals) total += random.uniform() - 0.5;
    if (shape_.payoffs == Payoffs::shared) state.totals[1] = state.totals[2] = state.totals[0];
    if (shape_.payoffs == Payoffs::zero_sum) state.totals[1] = -state.totals[0];
  }

  // Each seat's reward still to come, by max-n and expectimax.
  std::vector<double> exact_value(const State& state) const {
    std::vector<double> value(shape_.players);
    if (is_terminal(state)) return value;
    const int player = current_player(state);
    std::vector<Action> moves{0, 1, 2};
    std::vector<double> probabilities;
    if (player == kChance) chance_outcomes(state, moves, probabilities);
    for (std::size_t i = 0; i < moves.size(); ++i) {
      State next = state;
      play(next, moves[i]);
      std::vector<double> q = exact_value(next);
      for (std::size_t seat = 0; seat < q.size(); ++seat) {
        q[seat] *= player == kChance ? 1 : shape_.discount;
        q[seat] += next.totals[seat] - state.totals[seat];
        if (player == kChance) value[seat] += probabilities[i] * q[seat];
      }
      if (player != kChance && (i == 0 || q[player] > value[player])) value = q;
    }
    return value;
  }

 private:
  Shape shape_;
};

// Action 0 takes 0.25. Action 1 draws a seed, which pays evenly from 0 to 1.
template <class Tail>
struct Lottery : TestGame<Tail> {
  using State = typename TestGame<Tail>::State;
  enum Stage : std::uint8_t { choosing, drawing, over };

  Lottery()
      : TestGame<Tail>(
            {.name = "lottery", .num_actions = 2, .num_players = 1, .payoffs = Payoffs::general}) {}
  static bool is_terminal(const State& state) { return state.id == over; }
  static int current_player(const State& state) { return state.id == drawing ? kChance : 0; }
  static void chance_outcomes(const State&, std::vector<Action>&, std::vector<double>&) {}
  static void play(State& state, Action action) {
    const bool draws = state.id == choosing && action == 1;
    if (!draws) state.totals[0] = state.id == choosing ? 0.25 : action * 0x1p-32;
    state.id = draws ? drawing : over;
  }
};

// Two positions that follow each other for ever. Action 1 pays 1, and the discount is a half.
template <class Tail>
struct Shuttle : TestGame<Tail> {
  using State = typename TestGame<Tail>::State;

  Shuttle()
      : TestGame<Tail>({.name = "shuttle",
                        .num_actions = 2,
                        .num_players = 1,
                        .payoffs = Payoffs::general,
                        .discount = 0.5,
                        .max_moves = 30}) {}
  static bool is_terminal(const State&) { return false; }
  static int current_player(const State&) { return 0; }
  static void play(State& state, Action action) {
    state.id ^= 1;
    state.totals[0] += action;
  }
};

// One way on, and player 0 wins at its end.
template <class Tail>
struct Corridor : TestGame<Tail> {
  using State = typename TestGame<Tail>::State;
  static constexpr std::uint32_t kLength = 4000;

  Corridor()
      : TestGame<Tail>({.name = "corridor",
                        .num_actions = 1,
                        .min_return = -1,
                        .max_return = 1,
                        .max_moves = 4,
                        .step_rewards = false}) {}
  static bool is_terminal(const State& state) { return state.id == kLength; }
  static int current_player(const State& state) { return static_cast<int>(state.id % 2); }
  static void play(State& state, Action) {
    if (++state.id < kLength) return;
    state.totals[0] = 1;
    state.totals[1] = -1;
  }
};

// Has no legal action at depth 3, for as long as `*broken` holds.
template <class Tail>
struct DeadEnd : RandomGame<Tail> {
  explicit DeadEnd(const bool* broken) : RandomGame<Tail>({.depth = 30}), broken(broken) {}
  void legal_actions(const typename TestGame<Tail>::State& state,
                     std::vector<Action>& actions) const {
    if (!*broken || state.depth != 3) RandomGame<Tail>::legal_actions(state, actions);
  }
  const bool* broken;
};

}  // namespace quickwood::testing
