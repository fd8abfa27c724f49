// The rules of a game written in Python. Each method is called at most once for a position.
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "bindings/bound_game.hpp"
#include "bindings/observer.hpp"

namespace quickwood {
namespace {

using namespace py::literals;

template <class... Handles>
py::object call(const py::object& method, Handles... handles) {
  std::array<PyObject*, 1 + sizeof...(Handles)> arguments{nullptr, handles.ptr()...};
  PyObject* result =
      PyObject_Vectorcall(method.ptr(), arguments.data() + 1,
                          sizeof...(Handles) | PY_VECTORCALL_ARGUMENTS_OFFSET, nullptr);
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

// The items of what `method` returned. They are read by index with a fresh look at the length,
// since converting one may run code that changes the list.
class Items {
 public:
  Items(const py::object& given, const char* method) : items_(given) {
    if (!PyList_CheckExact(given.ptr()) && !PyTuple_CheckExact(given.ptr())) {
      items_ = listed(given, method);
    }
    require_few(size(), method);
  }
  std::size_t size() const {
    return static_cast<std::size_t>(PySequence_Fast_GET_SIZE(items_.ptr()));
  }
  py::object operator[](std::size_t index) const {
    if (index >= size()) throw GameError("a list from the game changed while it was read");
    return py::reinterpret_borrow<py::object>(PySequence_Fast_ITEMS(items_.ptr())[index]);
  }

 private:
  static constexpr std::size_t kMost = 10'000'000;

  static void require_few(std::size_t count, const char* method) {
    if (count <= kMost) return;
    throw GameError(text(method, "() gave more than 10,000,000 items: split such a choice into ",
                         "several moves, or give None for so many chance outcomes"));
  }

  // It counts before it copies, since a range or a view may stand for more than memory holds.
  static py::object listed(py::object given, const char* method) {
    if (py::isinstance<py::array>(given)) {
      const auto array = py::reinterpret_borrow<py::array>(given);
      require_few(array.ndim() == 0 ? 0 : static_cast<std::size_t>(array.shape(0)), method);
      given = given.attr("tolist")();
      if (PyList_CheckExact(given.ptr())) return given;
    }
    if (!py::isinstance<py::iterable>(given) || py::isinstance<py::str>(given)) {
      throw GameError(text(method, "() gave ", shown(given), " where a sequence belongs"));
    }
    const std::size_t hint = py::len_hint(given);
    require_few(hint, method);
    if (PyRange_Check(given.ptr()) && hint > 0) return py::list(given);
    py::list items;
    for (const py::handle item : given) {
      items.append(item);
      require_few(items.size(), method);
    }
    return items;
  }

  py::object items_;
};

double number_from(const py::object& value, const char* method) {
  const double number = PyFloat_AsDouble(value.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    throw GameError(text(method, "() gave ", shown(value), " where a number belongs"));
  }
  return number;
}

void read_by_seat(const py::object& given, const char* method, std::span<double> numbers) {
  const bool plain = PyList_CheckExact(given.ptr()) || PyTuple_CheckExact(given.ptr());
  if (!plain && (PyAnySet_Check(given.ptr()) ||
                 PyType_HasFeature(Py_TYPE(given.ptr()), Py_TPFLAGS_MAPPING) != 0)) {
    throw GameError(text(method, "() gave ", shown(given), " where a sequence by seat belongs"));
  }
  const Items items(given, method);
  if (items.size() != numbers.size()) {
    throw GameError(
        text(method, "() gave ", items.size(), " numbers for ", numbers.size(), " players"));
  }
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = number_from(items[i], method);
    if (!std::isfinite(numbers[i])) {
      throw GameError(text(method, "() gave ", numbers[i], ", which is not finite"));
    }
    if (std::abs(numbers[i]) > kLargestReward) {
      throw GameError(text(method, "() gave ", numbers[i], "; the most is ", kLargestReward));
    }
  }
}

class PythonRules {
 public:
  struct State {
    // Keys are made when first needed. None equals nothing.
    bool operator==(const State& other) const {
      return !identity().is_none() && identity().equal(other.identity());
    }
    const py::object& identity() const {
      if (!key) key = identify(object);
      return key;
    }

    py::object object;
    py::handle identify;
    mutable py::object key = {};
    mutable py::object observation = {};  // only the first one, until a batch takes it
  };

  // `states` has the methods key(), keep() and measure(): see quickwood/states.py.
  PythonRules(const py::object& game, GameInfo info, const py::object& states, bool observes)
      : info_(std::move(info)),
        initial_state_(game.attr("initial_state")),
        current_player_(game.attr("current_player")),
        legal_actions_(game.attr("legal_actions")),
        next_state_(game.attr("next_state")),
        is_terminal_(game.attr("is_terminal")),
        returns_(game.attr("returns")),
        chance_outcomes_(py::getattr(game, "chance_outcomes", py::none())),
        playout_rewards_(py::getattr(game, "playout_rewards", py::none())),
        deferred_actions_(py::getattr(game, "_deferred_actions", py::none())),
        noisy_ends_(py::hasattr(game, "_noisy_ends")),
        observation_(observes ? py::getattr(game, "observation", py::none()) : py::none()),
        key_(states.attr("key")),
        keep_(states.attr("keep")),
        measure_(states.attr("measure")) {}

  const GameInfo& info() const { return info_; }
  State initial_state() const { return wrap(initial_state_(), false); }

  State wrap(py::object object, bool kept) const {
    if (!kept) return {std::move(object), key_};
    const py::tuple copy_and_key = keep_(object);
    return {copy_and_key[0], key_, copy_and_key[1]};
  }

  bool is_terminal(const State& state) const {
    return py::bool_(call(is_terminal_, py::handle(state.object)));
  }

  int current_player(const State& state) const {
    const py::object player = call(current_player_, py::handle(state.object));
    const auto seat = as_integer(player, INT32_MIN, INT32_MAX);
    if (!seat)
      throw GameError(text("current_player() gave ", shown(player), ", not a seat's number"));
    return static_cast<int>(*seat);
  }

  void play(State& state, Action action) const {
    const py::int_ number(action);
    state = {call(next_state_, py::handle(state.object), py::handle(number)), key_};
  }

  void legal_actions(const State& state, std::vector<Action>& actions) const {
    const Items items(call(legal_actions_, py::handle(state.object)), "legal_actions");
    for (std::size_t i = 0; i < items.size(); ++i) {
      const py::object item = items[i];
      const auto action = as_action(item);
      if (!action || PyBool_Check(item.ptr())) {
        throw GameError(text("legal_actions() gave ", shown(item),
                             "; actions are integers from 0 to ", info_.num_actions - 1));
      }
      actions.push_back(*action);
    }
    refuse_repeats(actions);
    if (!observed_ && !observation_.is_none()) learn_observation(state);
  }

  void chance_outcomes(const State& state, std::vector<Action>& outcomes,
                       std::vector<double>& probabilities) const {
    if (chance_outcomes_.is_none()) {
      throw GameError("current_player() gave CHANCE (-1), but the game has no chance_outcomes()");
    }
    const py::object listed = call(chance_outcomes_, py::handle(state.object));
    if (listed.is_none()) return;
    const Items items(listed, "chance_outcomes");
    if (items.size() == 0) throw GameError("chance_outcomes() is empty; None asks for seeds");
    for (std::size_t i = 0; i < items.size(); ++i) {
      const Items pair(items[i], "chance_outcomes");
      const auto outcome = pair.size() == 2 ? as_action(pair[0]) : std::nullopt;
      if (!outcome) {
        throw GameError(text("chance_outcomes() gave ", shown(items[i]),
                             "; it must give pairs of an "
                             "outcome from 0 to 2**32 - 1 and its probability"));
      }
      outcomes.push_back(*outcome);
      probabilities.push_back(number_from(pair[1], "chance_outcomes"));
    }
  }

  void returns(const State& state, std::span<double> totals) const {
    read_by_seat(call(returns_, py::handle(state.object)), "returns", totals);
  }

  bool playout_rewards(const State& state, Random& random, std::span<double> gain) const {
    if (playout_rewards_.is_none()) return false;
    const py::int_ seed(random() >> 34U);  // one digit of Python's, and a seed for any library
    read_by_seat(call(playout_rewards_, py::handle(state.object), py::handle(seed)),
                 "playout_rewards", gain);
    return true;
  }

  bool has_noisy_ends() const { return noisy_ends_; }
  const py::object& deferred_actions() const { return deferred_actions_; }

  void observe(const State& state, std::span<std::byte* const> fields) const {
    if (fields.empty()) return;
    const py::object first = std::move(state.observation);
    observer_.copy(first ? first : call(observation_, py::handle(state.object)), fields);
  }

  // Measuring is slow, so states are charged as the largest of a few recent samples.
  std::size_t state_bytes(const State& state, const State& parent) const {
    if (++num_states_ >= next_sample_) {
      const auto [bytes, wait] = measure_(state.object, parent.object, num_states_)
                                     .cast<std::pair<std::size_t, std::uint64_t>>();
      charge_ = bytes;
      next_sample_ = num_states_ + wait;
    }
    return charge_;
  }

  int traverse(visitproc visit, void* arg) const {
    for (const py::object* held : {&initial_state_, &current_player_, &legal_actions_, &next_state_,
                                   &is_terminal_, &returns_, &chance_outcomes_, &playout_rewards_,
                                   &deferred_actions_, &observation_, &key_, &keep_, &measure_}) {
      Py_VISIT(held->ptr());
    }
    return 0;
  }

 private:
  static void refuse_repeats(const std::vector<Action>& actions) {
    if (std::ranges::adjacent_find(actions, std::greater_equal{}) == actions.end()) return;
    std::vector<Action> sorted = actions;
    std::ranges::sort(sorted);
    if (const auto repeat = std::ranges::adjacent_find(sorted); repeat != sorted.end()) {
      throw GameError(
          text("legal_actions() gave ", *repeat, " twice; it must list actions, not a mask"));
    }
  }

  // The first state with a player to move shows the observation's form, before any batch is made.
  void learn_observation(const State& state) const {
    state.observation = observation_(state.object);
    info_.observation = observer_.learn(state.observation);
    observed_ = true;
  }

  // The search calls these rules on one thread, which holds the GIL.
  mutable GameInfo info_;
  mutable Observer observer_;
  mutable bool observed_ = false;
  mutable std::uint64_t num_states_ = 0;
  mutable std::uint64_t next_sample_ = 0;
  mutable std::size_t charge_ = 0;

  py::object initial_state_, current_player_, legal_actions_, next_state_, is_terminal_, returns_,
      chance_outcomes_, playout_rewards_, deferred_actions_;
  bool noisy_ends_;
  py::object observation_;
  py::object key_, keep_, measure_;
};

class PythonGame final : public BoundGame {
 public:
  using Adapter = GameOf<PythonRules>;
  explicit PythonGame(PythonRules rules)
      : BoundGame(std::make_shared<const Adapter>(std::move(rules))) {}

  bool needs_gil() const override { return true; }

  std::shared_ptr<OwnedState> from_python(py::handle state, bool kept) const override {
    return std::make_shared<OwnedState>(shared(), [&](void* to) {
      Adapter::put(rules().wrap(py::reinterpret_borrow<py::object>(state), kept), to);
    });
  }

  py::object to_python(const void* slot) const override { return Adapter::get(slot).object; }

  Quirks quirks() const override {
    Quirks quirks{.noisy_ends = rules().has_noisy_ends()};
    if (rules().deferred_actions().is_none()) return quirks;
    quirks.deferred_actions = [this](const void* slot) {
      return call(rules().deferred_actions(), to_python(slot)).cast<std::vector<Action>>();
    };
    return quirks;
  }

  int traverse(visitproc visit, void* arg) const override { return rules().traverse(visit, arg); }
  int traverse_state(const void* slot, visitproc visit, void* arg) const override {
    Py_VISIT(Adapter::get(slot).object.ptr());
    Py_VISIT(Adapter::get(slot).key.ptr());
    return 0;
  }

 private:
  const PythonRules& rules() const { return static_cast<const Adapter&>(game()).rules(); }
};

}  // namespace

void bind_python_games(py::module_& module) {
  py::classh<PythonGame, BoundGame>(module, "PythonGame", py::is_final())
      .def(py::init([](const py::object& game, const py::object& terms, const py::object& states,
                       bool observes) {
             const auto [low, high] = terms.attr("returns_range").cast<std::pair<double, double>>();
             const auto payoffs = terms.attr("payoffs").cast<std::string>();
             GameInfo info{.name = py::str(py::type::of(game).attr("__name__")),
                           .num_actions = terms.attr("num_actions").cast<std::uint32_t>(),
                           .num_players = terms.attr("num_players").cast<int>(),
                           .payoffs = Payoffs::general,
                           .min_return = low,
                           .max_return = high,
                           .discount = terms.attr("discount").cast<double>(),
                           .max_moves = terms.attr("max_moves").cast<std::uint32_t>()};
             info.discount_after_chance = terms.attr("discount_after_chance").cast<bool>();
             if (payoffs == "zero-sum") info.payoffs = Payoffs::zero_sum;
             if (payoffs == "shared") info.payoffs = Payoffs::shared;
             return std::make_shared<PythonGame>(
                 PythonRules(game, std::move(info), states, observes));
           }),
           "game"_a, "terms"_a, "states"_a, "observes"_a);
}

}  // namespace quickwood
