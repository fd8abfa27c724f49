// Runs a game whose methods Numba has compiled. quickwood/compiling/layouts.py defines the bytes
// that states and results are made of.
#include <pybind11/stl.h>

#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "bindings/bound_game.hpp"
#include "bindings/scratch.hpp"

namespace quickwood {
namespace {

using namespace py::literals;

// What compiled code calls, by name.
std::map<std::string, std::uintptr_t> runtime() {
  __extension__ using Wide = __int128;
  const auto address = [](auto function) { return reinterpret_cast<std::uintptr_t>(+function); };
  return {
      {"quickwood_room", address([] { return &Scratch::local().room; })},
      {"quickwood_grow", address([](std::size_t size) { return Scratch::local().allocate(size); })},
      {"quickwood_reason", address([](const char* reason) { Scratch::local().reason = reason; })},
      {"quickwood_place", address([](const char* place) {
         if (Scratch::local().place == nullptr) Scratch::local().place = place;
       })},
      {"quickwood_divide", address([](Wide* pair) { pair[0] /= pair[1]; })},
  };
}

// A compiled method. It returns null if it fails, and otherwise `*size` bytes of scratch memory.
using Entry = const char* (*)(const char* state, std::int64_t action, std::size_t* size,
                              Scratch::Room* room);

enum Method : std::uint8_t {
  is_terminal,
  current_player,
  legal_actions,
  next_state,
  returns,
  chance_outcomes,
  observation,
};
constexpr std::array kMethods{"is_terminal", "current_player",  "legal_actions", "next_state",
                              "returns",     "chance_outcomes", "observation"};

class Reader {
 public:
  Reader(const char* bytes, std::size_t size) : next_(bytes), end_(bytes + size) {}
  std::string_view rest() const { return {next_, end_}; }

  void read(void* to, std::size_t size) {
    std::memcpy(to, std::exchange(next_, next_ + size), size);
  }
  template <class T = std::int64_t>
  T next() {
    T value;
    read(&value, sizeof(T));
    return value;
  }

 private:
  const char* next_;
  const char* end_;
};

struct Outcome {
  std::int64_t number;
  double probability;
};

// Shows a state of the plain game to the search's checks, which throw what they find.
std::shared_ptr<OwnedState> describe(const BoundGame& plain, py::handle state,
                                     std::span<const Action> moves) {
  auto owned = plain.from_python(state, false);
  Position position;
  Slot after(plain.game());
  plain.game().advance(owned->data(), moves, after.data(), position);
  plain.game().release(after.data());
  return owned;
}

class CompiledRules {
 public:
  struct State {
    bool operator==(const State& other) const {
      if (const bool same = bytes.view() == other.bytes.view(); same || !keys) return same;
      const py::gil_scoped_acquire gil;
      return keys(py::bytes(bytes.view())).equal(keys(py::bytes(other.bytes.view())));
    }

    Place place() const { return Place::fresh(bytes.view()); }

    Packed bytes;
    py::handle keys;  // null where equal states have equal bytes
  };

  // `bridge` is a Bridge: see quickwood/compiling/bridge.py.
  CompiledRules(py::object bridge, const std::map<std::string, std::uintptr_t>& entries)
      : bridge_(std::move(bridge)) {
    const auto entry = [&](const char* name) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): LLVM gives addresses as integers
      return entries.contains(name) ? reinterpret_cast<Entry>(entries.at(name)) : nullptr;
    };
    std::ranges::transform(kMethods, entries_.begin(), entry);
    if (py::bool_(bridge_.attr("needs_keys"))) keys_ = bridge_.attr("key");
    initial_ = pack(bridge_.attr("initial"));

    const auto plain = plain_form();
    describe(*plain, bridge_.attr("example"), {});
    info_ = plain->game().info();

    std::size_t size = 0;
    Scratch::local().take();
    if (entry("tables")(nullptr, 0, &size, &Scratch::local().room) == nullptr)
      throw std::bad_alloc();
    tables_ = Scratch::local().take();
  }

  const GameInfo& info() const { return info_; }
  State initial_state() const { return initial_; }
  State pack(py::handle state) const {
    return {Packed(bridge_.attr("pack")(state).cast<std::string>()), keys_};
  }
  py::object unpack(const State& state) const {
    return bridge_.attr("unpack")(py::bytes(state.bytes.view()));
  }
  std::size_t state_bytes(const State& state, const State& /*parent*/) const {
    constexpr std::size_t kAllocatorBytes = 32;  // for two allocations
    return state.bytes.heap_bytes() + kAllocatorBytes;
  }

  bool is_terminal(const State& state) const {
    return call(Method::is_terminal, state.place()).next<bool>();
  }

  int current_player(const State& state) const { return player(state.place()); }

  void play(State& state, Action action) const {
    state.bytes.assign(call(Method::next_state, state.place(), action).rest());
  }

  void legal_actions(const State& state, std::vector<Action>& actions) const {
    const auto listed = legal(state.place());
    actions.assign(listed.begin(), listed.end());
  }

  void chance_outcomes(const State& state, std::vector<Action>& outcomes,
                       std::vector<double>& probabilities) const {
    for (Reader listed = chances(state.place()); !listed.rest().empty();) {
      const auto [number, probability] = listed.next<Outcome>();
      outcomes.push_back(static_cast<Action>(number));
      probabilities.push_back(probability);
    }
  }

  void returns(const State& state, std::span<double> totals) const { score(state.place(), totals); }

  // Draws as GameOf::rollout does, but reads each result where the compiled method left it.
  void random_returns(const State& state, Random& random, std::span<double> totals) const {
    thread_local std::pair<std::vector<Action>, std::string> kept;
    auto& [played, saved] = *opaque(&kept);
    played.clear();
    Place place = state.place();
    try {
      int mover = player(place);
      for (std::uint32_t moves = 0, chance_run = 0;;) {
        const bool chance = mover == kChance;
        played.push_back(chance ? draw_outcome(place, random) : draw_action(place, random));
        place.state = call(Method::next_state, place, played.back()).rest();
        if (call(Method::is_terminal, place).next<bool>()) break;
        mover = player(place);
        moves += ends_move(chance ? kChance : 0, mover, info_.discount_after_chance) ? 1 : 0;
        chance_run = chance ? chance_run + 1 : 0;
        if (moves >= info_.max_moves || chance_run >= kMaxChanceRun) return score(place, totals);
        if (place.scratch.crowded()) {
          place.state = saved.assign(place.state);
          place.scratch.reset();
        }
      }
      score(place, totals);
      const auto outside = [&](double total) {
        const double slack = kRounding * std::abs(total);
        return total + slack < info_.min_return || total - slack > info_.max_return;
      };
      if (std::ranges::any_of(totals, outside)) consult(place.state);
    } catch (GameError& error) {
      error.prepend(played);
      throw;
    }
  }

  void observe(const State& state, std::span<std::byte* const> fields) const {
    if (fields.empty()) return;
    Reader result = call(Method::observation, state.place());
    for (std::size_t i = 0; i < fields.size(); ++i) {
      result.read(fields[i], info_.observation[i].bytes);
    }
  }

  [[gnu::always_inline]] Reader call(Method method, Place place, Action action = 0) const {
    std::size_t size = 0;
    const char* result = entries_[method](place.state.data(), action, &size, &place.scratch.room);
    return result != nullptr ? Reader(result, size) : hand_over(method, place, action);
  }

 private:
  static constexpr double kOddsTolerance = 1e-3;  // the search's
  static constexpr double kRounding = 1e-6;       // relative, and within what the search allows

  int player(Place place) const {
    const std::int64_t seat = call(Method::current_player, place).next();
    if (seat < kChance || seat >= info_.num_players) explain(Method::current_player, place);
    return static_cast<int>(seat);
  }

  [[gnu::always_inline]] std::span<const std::int64_t> legal(Place place) const {
    Reader result = call(Method::legal_actions, place);
    const auto count = result.next<std::size_t>();
    // Scratch memory is aligned.
    const std::span actions(reinterpret_cast<const std::int64_t*>(result.rest().data()), count);
    std::int64_t last = -1;
    bool rising = true;
    for (const std::int64_t action : actions) rising &= action > std::exchange(last, action);
    if (count == 0 || !(rising ? std::cmp_less(last, info_.num_actions) : are_actions(actions))) {
      explain(Method::legal_actions, place);
    }
    return actions;
  }

  bool are_actions(std::span<const std::int64_t> numbers) const {
    thread_local std::vector<std::int64_t> sorted;
    sorted.assign(numbers.begin(), numbers.end());
    std::ranges::sort(sorted);
    return sorted.front() >= 0 && std::cmp_less(sorted.back(), info_.num_actions) &&
           std::ranges::adjacent_find(sorted) == sorted.end();
  }

  // Of `Outcome`s, and empty where any seed is one.
  [[gnu::always_inline]] Reader chances(Place place) const {
    if (entries_[Method::chance_outcomes] == nullptr) explain(Method::chance_outcomes, place);
    Reader result = call(Method::chance_outcomes, place);
    if (!result.next<bool>()) return result;
    result.next();
    double total = 0;
    for (Reader listed = result; !listed.rest().empty();) {
      const auto [number, probability] = listed.next<Outcome>();
      if (!(std::in_range<Action>(number) && probability >= 0)) {
        explain(Method::chance_outcomes, place);
      }
      total += probability;
    }
    if (std::abs(total - 1) > kOddsTolerance) explain(Method::chance_outcomes, place);
    return result;
  }

  Action draw_action(Place place, Random& random) const {
    const auto actions = legal(place);
    return static_cast<Action>(actions[random.below(actions.size())]);
  }

  // It counts, and does not stop at the outcome, since no processor can predict a die.
  Action draw_outcome(Place place, Random& random) const {
    const std::string_view all = chances(place).rest();
    if (all.empty()) return static_cast<Action>(random());
    const auto outcome = [&](std::size_t index) {
      return Reader(all.data() + (index * sizeof(Outcome)), sizeof(Outcome)).next<Outcome>();
    };
    std::size_t last = (all.size() / sizeof(Outcome)) - 1;
    while (outcome(last).probability == 0) --last;
    std::size_t passed = 0;
    double left = random.uniform();
    for (std::size_t index = 0; index < last; ++index) {
      left -= outcome(index).probability;
      passed += left >= 0 ? 1 : 0;
    }
    return static_cast<Action>(outcome(passed).number);
  }

  void score(Place place, std::span<double> totals) const {
    Reader result = call(Method::returns, place);
    if (result.next<std::size_t>() != totals.size()) explain(Method::returns, place);
    result.read(totals.data(), totals.size_bytes());
    double size = 0;
    double excess = 0;
    for (const double total : totals) {
      size += std::abs(total);
      if (info_.payoffs == Payoffs::zero_sum) excess += total;
      if (info_.payoffs == Payoffs::shared) excess += std::abs(total - totals[0]);
    }
    if (!std::isfinite(size) || std::abs(excess) > (kRounding * size) + 1e-9) consult(place.state);
  }

  std::shared_ptr<BoundGame> plain_form() const {
    return bridge_.attr("plain_form")().cast<std::shared_ptr<BoundGame>>();
  }

  // Has the plain game take a step, which throws the error that it has there.
  [[gnu::noinline]] void consult(std::string_view state, Method method = Method::returns,
                                 Action action = 0) const {
    const py::gil_scoped_acquire gil;
    const auto plain = plain_form();
    describe(*plain, bridge_.attr("example"), {});
    const auto owned = describe(*plain, bridge_.attr("unpack")(py::bytes(state)),
                                {&action, method == Method::next_state ? 1U : 0U});
    if (method != Method::observation) return;
    std::vector<std::vector<std::byte>> arrays;
    std::vector<std::byte*> fields;
    fields.reserve(info_.observation.size());
    for (const Field& field : info_.observation) {
      fields.push_back(arrays.emplace_back(field.bytes).data());
    }
    plain->game().observe(owned->data(), fields);
  }

  // If the plain game has no error where compiled code failed, the fault lies with the latter.
  [[noreturn, gnu::noinline]] void explain(Method method, Place place, Action action = 0) const {
    const Scratch failed = place.scratch;
    consult(place.state, method, action);
    const py::gil_scoped_acquire gil;
    bridge_.attr("refuse")(kMethods.at(method), py::bytes(place.state), action, failed.reason,
                           failed.place);
    throw std::logic_error("Bridge.refuse returned");
  }

  // The plain game's result, where compiled code stopped because it could not be sure of Python's.
  [[gnu::noinline]] Reader hand_over(Method method, Place place, Action action) const {
    Scratch& scratch = place.scratch;
    const py::gil_scoped_acquire gil;
    const py::object answer = bridge_.attr("take_over")(kMethods.at(method), py::bytes(place.state),
                                                        action, scratch.reason, scratch.place);
    if (answer.is_none()) explain(method, place, action);
    scratch.reason = scratch.place = nullptr;
    const auto packed = answer.cast<std::string_view>();
    char* const result = scratch.allocate(packed.size());
    if (result == nullptr) throw std::bad_alloc();
    return {result, packed.copy(result, packed.size())};
  }

  py::object bridge_;  // owns the machine code
  py::object keys_;
  std::array<Entry, kMethods.size()> entries_{};
  std::vector<Scratch::Chunk> tables_;  // the game's constant lists and arrays
  State initial_;
  GameInfo info_;
};

class CompiledForm final : public BoundGame {
 public:
  using Adapter = GameOf<CompiledRules>;
  CompiledForm(py::object bridge, const std::map<std::string, std::uintptr_t>& entries)
      : BoundGame(std::make_shared<const Adapter>(CompiledRules(std::move(bridge), entries))) {}

  bool needs_gil() const override { return false; }

  std::shared_ptr<OwnedState> from_python(py::handle state, bool /*kept*/) const override {
    return std::make_shared<OwnedState>(shared(),
                                        [&](void* to) { Adapter::put(rules().pack(state), to); });
  }

  py::object to_python(const void* slot) const override {
    return rules().unpack(Adapter::get(slot));
  }

  py::bytes call(std::string_view name, std::string_view packed, Action action) const {
    const auto* const found = std::ranges::find(kMethods, name);
    if (found == kMethods.end()) throw py::value_error(text("no method is named ", name));
    const auto method = static_cast<Method>(found - kMethods.begin());
    return rules().call(method, Place::fresh(packed), action).rest();
  }

 private:
  const CompiledRules& rules() const { return static_cast<const Adapter&>(game()).rules(); }
};

}  // namespace

void bind_compiled_games(py::module_& module) {
  py::classh<CompiledForm, BoundGame>(module, "CompiledForm", py::is_final())
      .def(py::init<py::object, const std::map<std::string, std::uintptr_t>&>(), "bridge"_a,
           "entries"_a)
      .def("call", &CompiledForm::call, "method"_a, "state"_a, "action"_a)
      .def_static("runtime", &runtime);
}

}  // namespace quickwood
