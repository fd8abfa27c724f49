// Gives a game written in C++ the members that a game written in Python has.
#include <pybind11/stl.h>

#include <array>
#include <string_view>

#include "bindings/bound_game.hpp"
#include "games/registry.hpp"

namespace quickwood {
namespace {

using namespace py::literals;

class NativeGame final : public BoundGame {
 public:
  using BoundGame::BoundGame;

  const GameInfo& info() const { return game().info(); }
  bool needs_gil() const override { return false; }

  std::shared_ptr<OwnedState> from_python(py::handle state, bool /*kept*/ = false) const override {
    if (!py::isinstance<OwnedState>(state)) {
      throw GameError(text(shown(state), " is not a state of ", info().name,
                           ": get states from its initial_state() and next_state()"));
    }
    auto owned = state.cast<std::shared_ptr<OwnedState>>();
    if (const std::string& name = owned->game().info().name; name != info().name) {
      throw GameError(text("this is a state of ", name, ", not of ", info().name));
    }
    return owned;
  }

  py::object to_python(const void* slot) const override {
    Position position;
    return py::cast(advance(slot, {}, position));
  }

  std::shared_ptr<OwnedState> initial_state() const {
    return std::make_shared<OwnedState>(shared(), [&](void* to) { game().start(to); });
  }

  Position describe(py::handle state) const {
    Position position;
    advance(from_python(state)->data(), {}, position);
    return position;
  }

  std::shared_ptr<OwnedState> next_state(py::handle state, py::handle action) const {
    Position position = describe(state);
    if (position.player == kTerminal) throw GameError("the game is over: no action is legal");
    const auto move = as_action(action);
    const bool sampled = position.actions.empty();
    if (!move || (!sampled && std::ranges::count(position.actions, *move) == 0)) {
      throw GameError(text("the action ", shown(action), " is not legal here; the legal ones are ",
                           std::string(py::str(py::cast(position.actions)))));
    }
    return advance(from_python(state)->data(), {&*move, 1}, position);
  }

  py::object chance_outcomes(py::handle state) const {
    const Position position = describe(state);
    if (position.player != kChance) throw GameError("this is not a chance state");
    if (position.actions.empty()) return py::none();
    py::list pairs;
    for (std::size_t i = 0; i < position.actions.size(); ++i) {
      pairs.append(py::make_tuple(position.actions[i], position.probabilities[i]));
    }
    return pairs;
  }

  py::object observation(py::handle state) const {
    std::vector<py::array> arrays;
    std::vector<std::byte*> fields;
    for (const Field& field : info().observation) {
      fields.push_back(static_cast<std::byte*>(
          arrays.emplace_back(py::dtype(field.dtype), field.shape).mutable_data()));
    }
    game().observe(from_python(state)->data(), fields);
    return observation_from(info().observation, [&](std::size_t i) { return arrays[i]; });
  }

  py::list symmetries(const py::array& observation) const {
    py::list pairs;
    if (info().symmetries.empty()) return pairs;
    const py::tuple shape(py::cast(info().observation.front().shape));
    if (!shape.equal(observation.attr("shape"))) {
      throw py::value_error(text("symmetries() takes one observation, of shape ", shown(shape),
                                 "; got the shape ", shape_of(observation)));
    }
    for (const Symmetry& symmetry : info().symmetries) {
      const py::object image = observation.attr("take")(to_array<std::int64_t>(symmetry.cells));
      pairs.append(
          py::make_tuple(image.attr("reshape")(shape), to_array<std::int64_t>(symmetry.actions)));
    }
    return pairs;
  }

 private:
  std::shared_ptr<OwnedState> advance(const void* from, std::span<const Action> moves,
                                      Position& position) const {
    return std::make_shared<OwnedState>(
        shared(), [&](void* to) { game().advance(from, moves, to, position); });
  }
};

std::shared_ptr<const Game> built_in(const std::string& name) {
  const auto found = built_in_games().find(name);
  if (found == built_in_games().end())
    throw py::value_error(text("no built-in game is named ", name));
  return found->second();
}

py::bytes bytes_of(const OwnedState& state) {
  if (state.game().stores_states()) throw py::type_error("this game's states have no plain form");
  return {static_cast<const char*>(state.data()), state.game().state_size()};
}

std::shared_ptr<OwnedState> state_from(const std::pair<std::string, std::string>& pickled) {
  const auto game = built_in(pickled.first);
  if (game->stores_states() || pickled.second.size() != game->state_size()) {
    throw py::value_error(text("these bytes are not a state of ", pickled.first));
  }
  return std::make_shared<OwnedState>(
      game, [&](void* to) { std::ranges::copy(pickled.second, static_cast<char*>(to)); });
}

void bind_state(py::module_& module) {
  py::classh<OwnedState>(module, "NativeState", py::is_final(),
                         "An immutable state of a native game.")
      .def(
          "__eq__",
          [](const OwnedState& state, const OwnedState& other) {
            return state.game().info().name == other.game().info().name &&
                   state.game().same(state.data(), other.data());
          },
          py::is_operator())
      .def("__hash__", [](const OwnedState& state) { return py::hash(bytes_of(state)); })
      .def("__repr__", [](const OwnedState& state) { return state.game().render(state.data()); })
      .def(py::pickle(
          [](const OwnedState& state) {
            return py::make_tuple(state.game().info().name, bytes_of(state));
          },
          [](const py::tuple& pickled) {
            return state_from(pickled.cast<std::pair<std::string, std::string>>());
          }));
}

}  // namespace

void bind_native_games(py::module_& module) {
  bind_state(module);
  module.def("built_in_games", [] {
    py::list names;
    for (const auto& entry : built_in_games()) names.append(entry.first);
    return names;
  });

  using Self = const NativeGame&;
  const auto make = [](const std::string& name) {
    return std::make_shared<NativeGame>(built_in(name));
  };
  py::classh<NativeGame, BoundGame>(module, "NativeGame", py::is_final(), "A game written in C++.")
      .def(py::init(make), "name"_a)
      .def(py::pickle([](Self self) { return self.info().name; }, make))
      .def("__repr__", [](Self self) { return text("load_game('", self.info().name, "')"); })
      .def_property_readonly("name", [](Self self) { return self.info().name; })
      .def_property_readonly("num_actions", [](Self self) { return self.info().num_actions; })
      .def_property_readonly("num_players", [](Self self) { return self.info().num_players; })
      .def_property_readonly("discount", [](Self self) { return self.info().discount; })
      .def_property_readonly("max_moves", [](Self self) { return self.info().max_moves; })
      .def_property_readonly("payoffs",
                             [](Self self) {
                               constexpr std::array kNames{"zero-sum", "shared", "general"};
                               return kNames.at(static_cast<std::size_t>(self.info().payoffs));
                             })
      .def_property_readonly(
          "returns_range",
          [](Self self) { return std::pair(self.info().min_return, self.info().max_return); })
      .def("initial_state", &NativeGame::initial_state)
      .def("next_state", &NativeGame::next_state, "state"_a, "action"_a)
      .def("chance_outcomes", &NativeGame::chance_outcomes, "state"_a)
      .def("observation", &NativeGame::observation, "state"_a)
      .def("symmetries", &NativeGame::symmetries, "observation"_a)
      .def(
          "current_player", [](Self self, py::handle state) { return self.describe(state).player; },
          "state"_a)
      .def(
          "legal_actions", [](Self self, py::handle state) { return self.describe(state).actions; },
          "state"_a)
      .def(
          "is_terminal",
          [](Self self, py::handle state) { return self.describe(state).player == kTerminal; },
          "state"_a)
      .def(
          "returns",
          [](Self self, py::handle state) {
            return py::tuple(py::cast(self.describe(state).returns));
          },
          "state"_a)
      .def(
          "state_key", [](Self self, py::handle state) { return self.from_python(state); },
          "state"_a)
      .def(
          "render",
          [](Self self, py::handle state) {
            return self.game().render(self.from_python(state)->data());
          },
          "state"_a)
      .def(
          "action_name", [](Self, py::handle, Action action) { return text(action); }, "state"_a,
          "action"_a);
}

}  // namespace quickwood
