// The interface between a game and the search.
//
// A game is a class of rules (see `Rules`) and a call of `register_game`. `GameOf<Rules>` turns it
// into the coarse virtual interface that the search calls, so an indirect call is paid for a
// simulation, not for a move.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <locale>
#include <map>
#include <memory>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace quickwood {

// Raise it with any change to the layout or meaning of a type here, or to `Game`'s virtual members.
constexpr int kInterfaceVersion = 2;

// Strings and containers cross between a game's library and the search, so this must match too.
constexpr const char* kStandardLibrary =
#if defined(_LIBCPP_VERSION) && _LIBCPP_ABI_VERSION == 1
    "libc++"
#elif defined(_LIBCPP_VERSION)
    "libc++ with an unstable ABI"
#elif !_GLIBCXX_USE_CXX11_ABI
    "libstdc++ with _GLIBCXX_USE_CXX11_ABI=0"
#else
    "libstdc++"
#endif
#ifdef _GLIBCXX_DEBUG
    " and _GLIBCXX_DEBUG"
#endif
    ;

using Action = std::uint32_t;  // a player's action, or a chance outcome

inline constexpr int kChance = -1;
inline constexpr int kTerminal = -2;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Chance steps in a row after which a line is cut, as `max_moves` cuts the players' moves.
inline constexpr std::uint32_t kMaxChanceRun = 1000;

// SplitMix64 (Steele et al. 2014).
class Random {
 public:
  using result_type = std::uint64_t;

  explicit Random(std::uint64_t seed = 0) : state_(seed) {}
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }

  result_type operator()() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }
  std::uint32_t below(std::size_t count) {
    return static_cast<std::uint32_t>((((*this)() >> 32) * count) >> 32);
  }
  // Strictly between 0 and 1.
  double uniform() { return (static_cast<double>((*this)() >> 12) + 0.5) * 0x1p-52; }

 private:
  std::uint64_t state_;
};

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

// A broken contract, and the moves from the root that lead to it. Visible, so that one library
// catches what another throws.
struct [[gnu::visibility("default")]] PositionError : std::runtime_error {
  using std::runtime_error::runtime_error;
  void prepend(std::span<const Action> earlier) {
    moves.insert(moves.begin(), earlier.begin(), earlier.end());
  }
  std::vector<Action> moves;
};

struct [[gnu::visibility("default")]] GameError : PositionError {
  using PositionError::PositionError;
};

enum class Payoffs : std::uint8_t { zero_sum, shared, general };

// One array of an observation. A lone array has no name.
struct Field {
  std::string name;
  std::string dtype;  // NumPy's name for it
  std::vector<std::size_t> shape;
  std::size_t bytes = 0;
};

// The same position seen another way: cell i of the image is `cells[i]` of the observation, and
// action a of the image is `actions[a]` of the original.
struct Symmetry {
  std::vector<std::uint32_t> cells;
  std::vector<Action> actions;
};

struct GameInfo {
  std::string name = {};  // `register_game` sets it
  std::uint32_t num_actions = 0;
  int num_players = 2;
  Payoffs payoffs = Payoffs::zero_sum;
  double min_return = -kInfinity;
  double max_return = kInfinity;
  double discount = 1;
  std::uint32_t max_moves = 1000;
  bool step_rewards = true;            // false promises that returns are 0 until the game is over
  bool discount_after_chance = false;  // a move lasts through the chance steps that follow it
  std::vector<Field> observation = {};
  std::vector<Symmetry> symmetries = {};
};

// Whether a step between these players' states ends a move, so that later rewards are discounted.
constexpr bool ends_move(int from, int to, bool discount_after_chance) {
  return (discount_after_chance ? to : from) != kChance;
}

// What the search needs to know of a state.
struct Position {
  int player = kTerminal;             // a seat, kChance or kTerminal
  std::vector<Action> actions;        // legal actions or listed outcomes; none for sampled chance
  std::vector<double> probabilities;  // of the listed outcomes
  std::vector<double> returns;        // so far, by seat
  std::size_t bytes = 0;              // what the state holds, if it is a stored one

  Action draw(Random& random) const {
    if (player != kChance) return actions[random.below(actions.size())];
    if (actions.empty()) return static_cast<Action>(random());
    std::size_t index = 0;
    for (double left = random.uniform(); index + 1 < actions.size(); ++index) {
      left -= probabilities[index];
      if (left < 0) break;
    }
    return actions[index];
  }
};

// States pass through slots of `state_size()` bytes, which may be moved with memcpy. A slot holds
// the state itself, and the search replays moves from the root; or, if `stores_states()`, it owns
// a state on the heap, and the search keeps one for each position.
class Game {
 public:
  virtual ~Game() = default;
  virtual const GameInfo& info() const = 0;
  virtual bool has_chance() const = 0;
  virtual bool stores_states() const = 0;
  virtual std::size_t state_size() const = 0;

  // Fills the empty slot `to` with the initial state.
  virtual void start(void* to) const = 0;
  // Fills the empty slot `to` with the state after `moves`, and describes it.
  virtual void advance(const void* from, std::span<const Action> moves, void* to,
                       Position& position) const = 0;
  virtual void release(void* slot) const noexcept = 0;
  virtual bool same(const void* slot, const void* other) const = 0;
  virtual void observe(const void* slot, std::span<std::byte* const> fields) const = 0;
  // Plays at random from `position`, which it uses up. `gain` gets each seat's discounted reward.
  virtual void rollout(const void* slot, Position& position, Random& random,
                       std::span<double> gain) const = 0;
  virtual std::string render(const void* slot) const = 0;
  virtual std::string action_name(const void* /*slot*/, Action action) const {
    return std::to_string(action);
  }
  virtual std::string serialize(const void* /*slot*/) const { throw no_plain_form(); }
  // Fills the empty slot `to` with a state that was serialized.
  virtual void deserialize(std::string_view /*bytes*/, void* /*to*/) const {
    throw no_plain_form();
  }

 private:
  GameError no_plain_form() const {
    return GameError{text("the states of ", info().name,
                          " cannot be pickled: give its rules serialize() and deserialize()")};
  }
};

// A game's rules. Threads share one object. These members are optional:
//
//   void observe(const State&, std::span<std::byte* const> fields)   writes every byte
//   void chance_outcomes(const State&, std::vector<Action>&, std::vector<double>&)
//                                              lists none where any 32-bit seed is an outcome
//   Action random_action(const State&, Random&)   a faster uniform choice, for rollouts
//   Action random_outcome(const State&, Random&)  a faster draw from chance_outcomes(), likewise
//   void random_returns(const State&, Random&, std::span<double>)
//                  a faster rollout: the returns after uniform choices, up to max_moves of them
//   bool playout_rewards(const State&, Random&, std::span<double>)
//                  any rollout of its own: the discounted rewards to come, unless it gives false
//   std::size_t state_bytes(const State&, const State& parent)   heap memory not shared with parent
//   std::string render(const State&)
//   std::string action_name(const State&, Action)
//   std::string serialize(const State&), State deserialize(std::string_view)
//                                              to pickle a State that is not trivially copyable
template <class R>
concept Rules = requires(const R rules, typename R::State state, std::vector<Action> actions,
                         std::span<double> returns) {
  { rules.info() } -> std::same_as<const GameInfo&>;
  { rules.initial_state() } -> std::same_as<typename R::State>;
  { rules.is_terminal(state) } -> std::same_as<bool>;
  { rules.current_player(state) } -> std::same_as<int>;
  rules.legal_actions(state, actions);  // appends
  rules.play(state, Action{});          // in place
  rules.returns(state, returns);
  { state == state } -> std::same_as<bool>;
};

template <Rules R>
class GameOf final : public Game {
 public:
  using State = typename R::State;

  explicit GameOf(R rules = {}) : rules_(std::move(rules)) {}
  const R& rules() const { return rules_; }

  static State get(const void* slot)
    requires std::is_trivially_copyable_v<State>
  {
    return load<State>(slot);
  }
  static const State& get(const void* slot)
    requires(!std::is_trivially_copyable_v<State>)
  {
    return *load<State*>(slot);
  }

  static void put(State state, void* slot) {
    if constexpr (kStored) {
      const State* owned = new State(std::move(state));
      std::memcpy(slot, static_cast<const void*>(&owned), sizeof(void*));
    } else {
      std::memcpy(slot, &state, sizeof(State));
    }
  }

  const GameInfo& info() const override { return rules_.info(); }
  bool has_chance() const override { return kHasChance; }
  bool stores_states() const override { return kStored; }
  std::size_t state_size() const override { return kStored ? sizeof(void*) : sizeof(State); }
  void start(void* to) const override { put(rules_.initial_state(), to); }

  void advance(const void* from, std::span<const Action> moves, void* to,
               Position& position) const override {
    State state = get(from);
    for (const Action move : moves) rules_.play(state, move);
    read_player(state, position);
    read_moves(state, position);
    position.returns.resize(static_cast<std::size_t>(info().num_players));
    if (info().step_rewards || position.player == kTerminal) {
      read_returns(state, position);
    } else {
      for (double& total : position.returns) total = 0;
    }
    position.bytes = kStored ? sizeof(State) : 0;
    if constexpr (requires { rules_.state_bytes(state, state); }) {
      position.bytes += rules_.state_bytes(state, get(from));
    }
    put(std::move(state), to);
  }

  void release(void* slot) const noexcept override {
    if constexpr (kStored) delete load<State*>(slot);
  }

  bool same(const void* slot, const void* other) const override { return get(slot) == get(other); }

  void observe(const void* slot, std::span<std::byte* const> fields) const override {
    if constexpr (requires { rules_.observe(get(slot), fields); }) {
      rules_.observe(get(slot), fields);
    }
  }

  void rollout(const void* slot, Position& position, Random& random,
               std::span<double> gain) const override {
    if constexpr (requires { rules_.playout_rewards(get(slot), random, gain); }) {
      if (rules_.playout_rewards(get(slot), random, gain)) return;
    }
    const double discount = info().discount;
    if constexpr (requires { rules_.random_returns(get(slot), random, gain); }) {
      if (discount == 1) {
        rules_.random_returns(get(slot), random, gain);
        for (std::size_t i = 0; i < gain.size(); ++i) {
          if (!std::isfinite(gain[i]))
            fail("random_returns() gave ", gain[i], ", which is not finite");
          gain[i] -= position.returns[i];
        }
        return;
      }
    }
    State state = get(slot);
    std::ranges::fill(gain, 0.0);
    const std::uint32_t max_moves = info().max_moves;
    const bool after_chance = kHasChance && info().discount_after_chance;
    double weight = 1;
    std::vector<Action> played;  // for an error's message, where a move costs enough to hide it
    try {
      for (std::uint32_t moves = 0, chance_run = 0, steps = 0;; ++steps) {
        const bool chance = kHasChance && position.player == kChance;
        const Action action = draw(state, position, random, steps == 0);
        if constexpr (kStored) played.push_back(action);
        rules_.play(state, action);
        read_player(state, position);
        const bool moved = ends_move(chance ? kChance : 0, position.player, after_chance);
        moves += moved ? 1 : 0;
        chance_run = chance ? chance_run + 1 : 0;
        const bool over =
            position.player == kTerminal || moves >= max_moves || chance_run >= kMaxChanceRun;
        if (over || discount != 1) collect(state, position, weight, gain);
        if (over) return;
        if (moved) weight *= discount;
      }
    } catch (GameError& error) {
      error.prepend(played);
      throw;
    }
  }

  std::string render(const void* slot) const override {
    if constexpr (requires { rules_.render(get(slot)); }) return rules_.render(get(slot));
    return text("a state of ", info().name);
  }

  std::string action_name(const void* slot, Action action) const override {
    if constexpr (requires { std::string(rules_.action_name(get(slot), action)); }) {
      return std::string(rules_.action_name(get(slot), action));
    }
    return Game::action_name(slot, action);
  }

  std::string serialize(const void* slot) const override {
    if constexpr (kSerializes) return rules_.serialize(get(slot));
    if constexpr (kStored) return Game::serialize(slot);
    return {static_cast<const char*>(slot), sizeof(State)};
  }

  void deserialize(std::string_view bytes, void* to) const override {
    if constexpr (kSerializes) {
      put(rules_.deserialize(bytes), to);
    } else if constexpr (kStored) {
      Game::deserialize(bytes, to);
    } else {
      if (bytes.size() != sizeof(State))
        fail("these bytes are not a state of ", info().name.c_str());
      std::memcpy(to, bytes.data(), sizeof(State));
    }
  }

 private:
  static constexpr bool kStored = !std::is_trivially_copyable_v<State>;
  static constexpr bool kHasChance = requires { &R::chance_outcomes; };
  static constexpr bool kSerializes = requires { &R::serialize, &R::deserialize; };
  static constexpr double kTolerance = 1e-5;  // relative; lets games compute in float32
  static constexpr double kResidue = 1e-9;    // absolute; what sums that cancel may leave

  template <class T>
  static T load(const void* slot) {
    T value;
    std::memcpy(static_cast<void*>(&value), slot, sizeof(T));
    return value;
  }

  Action draw(const State& state, Position& position, Random& random, bool listed) const {
    if constexpr (requires { rules_.random_action(state, random); }) {
      if (position.player != kChance) return rules_.random_action(state, random);
    }
    if constexpr (requires { rules_.random_outcome(state, random); }) {
      if (position.player == kChance) return rules_.random_outcome(state, random);
    }
    if (!listed) read_moves(state, position);
    return position.draw(random);
  }

  // Adds the rewards since `position.returns` was read.
  void collect(const State& state, Position& position, double weight,
               std::span<double> gain) const {
    for (std::size_t i = 0; i < gain.size(); ++i) gain[i] -= weight * position.returns[i];
    read_returns(state, position);
    for (std::size_t i = 0; i < gain.size(); ++i) gain[i] += weight * position.returns[i];
  }

  void read_player(const State& state, Position& position) const {
    position.player = kTerminal;
    if (rules_.is_terminal(state)) return;
    const int player = position.player = rules_.current_player(state);
    if (player >= info().num_players || player < (kHasChance ? kChance : 0)) {
      fail("current_player() gave ", player, ", which is neither a seat from 0 to ",
           info().num_players - 1, " nor CHANCE in a game with chance_outcomes()");
    }
  }

  void read_moves(const State& state, Position& position) const {
    position.actions.clear();
    if (position.player == kTerminal) return;
    if constexpr (kHasChance) {
      if (position.player == kChance) return read_outcomes(state, position);
    }
    rules_.legal_actions(state, position.actions);
    if (position.actions.empty()) {
      fail(
          "legal_actions() is empty in a state that is not terminal: end the game there, or add "
          "a pass");
    }
    if (const Action largest = std::ranges::max(position.actions); largest >= info().num_actions) {
      fail("legal_actions() gave ", largest, ", but num_actions is ", info().num_actions);
    }
  }

  // Leaves out the outcomes that cannot happen.
  void read_outcomes(const State& state, Position& position) const {
    auto& probabilities = position.probabilities;
    probabilities.clear();
    rules_.chance_outcomes(state, position.actions, probabilities);
    if (position.actions.size() != probabilities.size()) {
      fail("chance_outcomes() gave ", position.actions.size(), " outcomes and ",
           probabilities.size(), " probabilities");
    }
    if (position.actions.empty()) return;
    double total = 0;
    std::size_t kept = 0;
    for (std::size_t i = 0; i < probabilities.size(); ++i) {
      const double probability = probabilities[i];
      if (!(probability >= 0)) fail("chance_outcomes() gave the probability ", probability);
      total += probability;
      position.actions[kept] = position.actions[i];
      probabilities[kept] = probability;
      kept += probability > 0 ? 1 : 0;
    }
    if (std::abs(total - 1) > 100 * kTolerance) {
      fail("the probabilities from chance_outcomes() sum to ", total, ", not to 1");
    }
    position.actions.resize(kept);
    probabilities.resize(kept);
  }

  void read_returns(const State& state, Position& position) const {
    const GameInfo& game = info();
    rules_.returns(state, position.returns);
    double sum = 0;
    double size = 0;
    double spread = 0;
    for (const double total : position.returns) {
      if (!std::isfinite(total)) fail("returns() gave ", total, ", which is not finite");
      const double slack = (kTolerance * std::abs(total)) + kResidue;
      if (position.player == kTerminal &&
          (total + slack < game.min_return || total - slack > game.max_return)) {
        fail("returns() gave ", total, ", outside returns_range (", game.min_return, ", ",
             game.max_return, ")");
      }
      sum += total;
      size += std::abs(total);
      spread += std::abs(total - position.returns[0]);
    }
    if (game.payoffs == Payoffs::zero_sum && std::abs(sum) > (kTolerance * size) + kResidue) {
      fail("returns() sum to ", sum,
           " in a zero-sum game: set payoffs to \"general\" or "
           "\"shared\", or make them sum to 0");
    }
    if (game.payoffs == Payoffs::shared && spread > (kTolerance * size) + kResidue) {
      fail("returns() differ between players, but payoffs is \"shared\"");
    }
  }

  template <class... Parts>
  [[noreturn]] static void fail(Parts... parts) {
    throw GameError(text(parts...));
  }

  R rules_;
};

// The keywords of a spec such as "go(size=9)", for a constructor of rules that takes them. It asks
// for each one with its default. A bad value throws std::invalid_argument.
class Parameters {
 public:
  Parameters() = default;
  // The values are Python literals.
  Parameters(std::string game, std::map<std::string, std::string> given)
      : game_(std::move(game)), given_(std::move(given)) {}

  int integer(const std::string& name, int fallback, int least, int most) {
    return number(name, fallback, least, most, "an integer");
  }
  double real(const std::string& name, double fallback, double least, double most) {
    return number(name, fallback, least, most, "a number");
  }

  // One of some integers, booleans or words. The first is the default.
  template <class T>
  T choice(const std::string& name, std::initializer_list<T> options) {
    const std::string fallback = literal(*options.begin());
    const std::string given = take(name, fallback);
    std::string listed;
    for (const T& option : options) {
      if (literal(option) == given) return keep(name, option, fallback);
      append(listed, literal(option));
    }
    refuse(name, "one of " + listed, given);
  }

  // The spec, in one form for all its spellings: without defaults, and in the order of asking.
  // Throws if a keyword was never asked for.
  std::string spec() const {
    if (given_.empty()) return changed_.empty() ? game_ : text(game_, '(', changed_, ')');
    const std::string& name = given_.begin()->first;
    throw std::invalid_argument(
        asked_.empty() ? text(game_, " takes no parameters, got '", name, "'")
                       : text(game_, " has no parameter '", name, "'; it takes ", asked_));
  }

 private:
  template <class T>
  static std::string literal(const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      return value ? "True" : "False";
    } else if constexpr (std::is_arithmetic_v<T>) {
      std::array<char, 32> digits{};
      // Adding 0 turns -0.0 into 0.
      return {digits.data(), std::to_chars(digits.data(), &digits.back(), value + 0).ptr};
    } else {
      return text("'", value, "'");
    }
  }

  static void append(std::string& list, const std::string& item) {
    list += (list.empty() ? "" : ", ") + item;
  }

  std::string take(const std::string& name, const std::string& fallback) {
    append(asked_, text(name, '=', fallback));
    const auto found = given_.extract(name);
    return found ? found.mapped() : fallback;
  }

  template <class T>
  T keep(const std::string& name, T value, const std::string& fallback) {
    if (literal(value) != fallback) append(changed_, text(name, '=', literal(value)));
    return value;
  }

  template <class T>
  T number(const std::string& name, T fallback, T least, T most, const char* kind) {
    std::istringstream given(take(name, literal(fallback)));
    given.imbue(std::locale::classic());
    T value{};
    if (!(given >> value) || !given.eof() || value < least || value > most) {
      refuse(name, text(kind, " from ", literal(least), " to ", literal(most)), given.str());
    }
    return keep(name, value, literal(fallback));
  }

  [[noreturn]] void refuse(const std::string& name, const std::string& wanted,
                           const std::string& given) const {
    throw std::invalid_argument(text(game_, ": ", name, " must be ", wanted, ", got ", given));
  }

  std::string game_;
  std::map<std::string, std::string> given_;  // and not yet asked for
  std::string asked_;
  std::string changed_;
};

struct GameFactory {
  std::shared_ptr<const Game> operator()(Parameters parameters = {}) const {
    return make(parameters);
  }
  std::shared_ptr<const Game> (*make)(Parameters&);
};

using Registry = std::map<std::string, GameFactory>;

// Hidden, so that each library has its own.
[[gnu::visibility("hidden")]] inline Registry& registered_games() {
  static Registry games;
  return games;
}

// Rules whose name is the spec that made them.
template <class R>
class Named : public R {
 public:
  explicit Named(Parameters& parameters) : R(made(parameters)), named_(R::info()) {
    named_.name = parameters.spec();
    constexpr bool observes = requires(const R rules, const R::State state) {
      rules.observe(state, std::span<std::byte* const>{});
    };
    if (observes == named_.observation.empty()) {
      throw GameError(text(named_.name, " needs both or neither of info().observation and ",
                           "observe(const State&, std::span<std::byte* const>) const"));
    }
  }
  const GameInfo& info() const { return named_; }

 private:
  static R made(Parameters& parameters) {
    if constexpr (std::is_constructible_v<R, Parameters&>) {
      return R(parameters);
    } else {
      return R();
    }
  }

  GameInfo named_;
};

// A game's file ends with `const bool registered = register_game<ItsRules>("its-name");`.
template <class R>
bool register_game(const char* name) noexcept {
// An assertion for each member says what is missing in fewer lines than a failed concept does.
#define QUICKWOOD_NEEDS(call, result, declaration)                           \
  static_assert(                                                             \
      requires(const R rules, R::State state, std::vector<Action> actions) { \
        { call } -> std::same_as<result>;                                    \
      }, "a game needs the public member: " declaration)
  static_assert(requires { typename R::State; }, "a game needs the public member: struct State");
  if constexpr (requires { typename R::State; }) {
    using State = R::State;
    QUICKWOOD_NEEDS(rules.info(), const GameInfo&, "const GameInfo& info() const");
    QUICKWOOD_NEEDS(rules.initial_state(), State, "State initial_state() const");
    QUICKWOOD_NEEDS(rules.is_terminal(state), bool, "bool is_terminal(const State&) const");
    QUICKWOOD_NEEDS(rules.current_player(state), int, "int current_player(const State&) const");
    QUICKWOOD_NEEDS(rules.legal_actions(state, actions), void,
                    "void legal_actions(const State&, std::vector<Action>&) const");
    QUICKWOOD_NEEDS(rules.play(state, Action{}), void, "void play(State&, Action) const");
    QUICKWOOD_NEEDS(rules.returns(state, std::span<double>{}), void,
                    "void returns(const State&, std::span<double>) const");
    QUICKWOOD_NEEDS(state == state, bool, "bool State::operator==(const State&) const");
    // Either would compile, and then play no move or list no action.
    static_assert(
        !requires(const R rules) { rules.play(std::declval<State>(), Action{}); },
        "play() must take its State by reference, and change it");
    static_assert(
        !requires(const R rules, State state) {
          rules.legal_actions(state, std::vector<Action>{});
        }, "legal_actions() must take its vector by reference, and append to it");
  }
#undef QUICKWOOD_NEEDS
  if constexpr (Rules<R>) {
    registered_games()[name].make = [](Parameters& parameters) -> std::shared_ptr<const Game> {
      return std::make_shared<const GameOf<Named<R>>>(Named<R>(parameters));
    };
  }
  return true;
}

// What a game's library exports. The first two are plain C, and are checked before the third.
extern "C" {
[[gnu::used, gnu::visibility("default")]] inline int quickwood_interface_version() {
  return kInterfaceVersion;
}
[[gnu::used, gnu::visibility("default")]] inline const char* quickwood_standard_library() {
  return kStandardLibrary;
}
[[gnu::used, gnu::visibility("default")]] inline const Registry* quickwood_games() {
  return &registered_games();
}
}

}  // namespace quickwood
