// Runs a game whose methods Numba has compiled. quickwood/compiling/layouts.py defines the bytes
// that states and results are made of.
#include <pybind11/stl.h>

#include <array>
#include <cstdlib>
#include <functional>
#include <map>
#include <utility>

#include "bindings/bound_game.hpp"

namespace quickwood {
namespace {

using namespace py::literals;

// All that a compiled method allocates lives until its thread's next call. So compiled code counts
// no references, and an error leaks nothing.
class Scratch {
 public:
  using Chunk = std::unique_ptr<char, decltype([](char* memory) { std::free(memory); })>;

  static Scratch& local() {
    constinit thread_local Scratch scratch;
    return scratch;
  }

  // Null where there is no more room, which compiled code reports as an error.
  char* allocate(std::size_t size) noexcept {
    if (std::cmp_greater_equal(size, room.end - room.next) && !grow(size)) return nullptr;
    return std::exchange(room.next, room.next + rounded(size));
  }

  void reset() {
    if (held_ > kChunkBytes) take();
    room.next = start_;
    reason = place = nullptr;
  }

  std::vector<Chunk> take() {
    *this = {};
    return std::exchange(chunks(), {});
  }

  // Compiled code takes from this by itself while there is enough: see compiling/linking.py.
  struct Room {
    char* next = nullptr;
    char* end = nullptr;
  } room;
  const char* reason = nullptr;  // of a failure
  const char* place = nullptr;   // the innermost line of the game that it went through

 private:
  static constexpr std::size_t kAlignment = 32;  // what Numba asks for its arrays
  static constexpr std::size_t kChunkBytes = std::size_t{1} << 20;
  static constexpr std::size_t kMostBytes = std::size_t{1} << 30;

  static std::size_t rounded(std::size_t size) { return (size + kAlignment - 1) & -kAlignment; }

  // Apart from the rest, since a thread_local with a destructor costs a check at each use.
  static std::vector<Chunk>& chunks() {
    thread_local std::vector<Chunk> owned;
    return owned;
  }

  [[gnu::noinline]] bool grow(std::size_t size) noexcept {
    if (size > kMostBytes || held_ + size > kMostBytes) {
      reason = "one call makes more than 1 GiB of lists and arrays";
      return false;
    }
    const std::size_t bytes = std::max(rounded(size), kChunkBytes);
    Chunk chunk(static_cast<char*>(std::aligned_alloc(kAlignment, bytes)));
    if (!chunk) return false;
    start_ = room.next = chunks().emplace_back(std::move(chunk)).get();
    room.end = start_ + bytes;
    held_ += bytes;
    return true;
  }

  char* start_ = nullptr;
  std::size_t held_ = 0;
};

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
using Entry = const char* (*)(const char* state, std::int64_t action, std::size_t* size);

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
      if (bytes == other.bytes || !keys) return bytes == other.bytes;
      const py::gil_scoped_acquire gil;
      return keys(py::bytes(bytes)).equal(keys(py::bytes(other.bytes)));
    }

    std::string bytes;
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
    if (entry("tables")(nullptr, 0, &size) == nullptr) throw std::bad_alloc();
    tables_ = Scratch::local().take();
  }

  const GameInfo& info() const { return info_; }
  State initial_state() const { return initial_; }
  State pack(py::handle state) const {
    return {bridge_.attr("pack")(state).cast<std::string>(), keys_};
  }
  py::object unpack(const State& state) const {
    return bridge_.attr("unpack")(py::bytes(state.bytes));
  }
  std::size_t state_bytes(const State& state, const State& /*parent*/) const {
    constexpr std::size_t kAllocatorBytes = 32;  // for two allocations
    return state.bytes.capacity() + kAllocatorBytes;
  }

  bool is_terminal(const State& state) const {
    return call(Method::is_terminal, state).next<bool>();
  }

  int current_player(const State& state) const {
    const std::int64_t player = call(Method::current_player, state).next();
    if (!std::in_range<int>(player)) explain(Method::current_player, state);
    return static_cast<int>(player);
  }

  void play(State& state, Action action) const {
    state.bytes.assign(call(Method::next_state, state, action).rest());
  }

  void legal_actions(const State& state, std::vector<Action>& actions) const {
    Reader result = call(Method::legal_actions, state);
    actions.resize(result.next<std::size_t>());
    bool rising = true;
    std::int64_t last = -1;
    for (Action& action : actions) {
      const std::int64_t number = result.next();
      if (!std::in_range<Action>(number)) explain(Method::legal_actions, state);
      rising &= number > std::exchange(last, number);
      action = static_cast<Action>(number);
    }
    if (!rising && repeats(actions)) explain(Method::legal_actions, state);
  }

  void chance_outcomes(const State& state, std::vector<Action>& outcomes,
                       std::vector<double>& probabilities) const {
    if (entries_[Method::chance_outcomes] == nullptr) explain(Method::chance_outcomes, state);
    Reader result = call(Method::chance_outcomes, state);
    if (!result.next<bool>()) return;
    for (std::int64_t left = result.next(); left > 0; --left) {
      const std::int64_t outcome = result.next();
      if (!std::in_range<Action>(outcome)) explain(Method::chance_outcomes, state);
      outcomes.push_back(static_cast<Action>(outcome));
      probabilities.push_back(result.next<double>());
    }
    if (outcomes.empty()) explain(Method::chance_outcomes, state);
  }

  void returns(const State& state, std::span<double> totals) const {
    Reader result = call(Method::returns, state);
    if (result.next<std::size_t>() != totals.size()) explain(Method::returns, state);
    result.read(totals.data(), totals.size_bytes());
  }

  void observe(const State& state, std::span<std::byte* const> fields) const {
    if (fields.empty()) return;
    Reader result = call(Method::observation, state);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      result.read(fields[i], info_.observation[i].bytes);
    }
  }

  // The result is valid until this thread's next call.
  Reader call(Method method, const State& state, Action action = 0) const {
    Scratch::local().reset();
    std::size_t size = 0;
    const char* result = entries_[method](state.bytes.data(), action, &size);
    if (result == nullptr) explain(method, state, action);
    return {result, size};
  }

 private:
  static bool repeats(const std::vector<Action>& actions) {
    thread_local std::vector<Action> sorted;
    sorted = actions;
    std::ranges::sort(sorted);
    return std::ranges::adjacent_find(sorted) != sorted.end();
  }

  std::shared_ptr<BoundGame> plain_form() const {
    return bridge_.attr("plain_form")().cast<std::shared_ptr<BoundGame>>();
  }

  // Has the plain game take the step that failed, so that the error is its own. If it has none, the
  // fault lies with the compiled form.
  [[noreturn, gnu::noinline]] void explain(Method method, const State& state,
                                           Action action = 0) const {
    const Scratch failed = Scratch::local();
    const py::gil_scoped_acquire gil;
    const auto plain = plain_form();
    describe(*plain, bridge_.attr("example"), {});
    const auto owned =
        describe(*plain, unpack(state), {&action, method == Method::next_state ? 1U : 0U});
    if (method == Method::observation) {
      std::vector<std::vector<std::byte>> arrays;
      std::vector<std::byte*> fields;
      fields.reserve(info_.observation.size());
      for (const Field& field : info_.observation) {
        fields.push_back(arrays.emplace_back(field.bytes).data());
      }
      plain->game().observe(owned->data(), fields);
    }
    bridge_.attr("refuse")(kMethods.at(method), py::bytes(state.bytes), action, failed.reason,
                           failed.place);
    throw std::logic_error("Bridge.refuse returned");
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

  py::bytes call(std::string_view name, py::handle state, Action action) const {
    const auto* const found = std::ranges::find(kMethods, name);
    if (found == kMethods.end()) throw py::value_error(text("no method is named ", name));
    const auto method = static_cast<Method>(found - kMethods.begin());
    return rules().call(method, rules().pack(state), action).rest();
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
