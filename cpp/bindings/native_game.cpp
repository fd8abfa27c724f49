// Gives a game written in C++ the members that a game written in Python has.
#include "bindings/native_game.hpp"

#include <pybind11/stl.h>

#include <array>

#include "bindings/game_library.hpp"

namespace quickwood {
namespace {

using namespace py::literals;

class NativeGame final : public BoundGame {
 public:
  using BoundGame::BoundGame;
  using BoundGame::shared;

  // The name of a library's game starts with its path.
  bool built_in() const { return info().name.find(':') == std::string::npos; }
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

  std::string action_name(py::handle state, py::handle action) const {
    const Position position = describe(state);
    const auto move = as_action(action);
    const bool named =
        move && (position.player == kChance
                     ? position.actions.empty() || std::ranges::count(position.actions, *move) > 0
                     : *move < info().num_actions);
    if (!named) throw GameError(text(shown(action), " is not an action of ", info().name, " here"));
    return game().action_name(from_python(state)->data(), *move);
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

}  // namespace

std::shared_ptr<const Game> native_game_named(const std::string& name) {
  const py::object game = py::module_::import("quickwood.games").attr("load_game")(name);
  return game.cast<const NativeGame&>().shared();
}

void bind_native_games(py::module_& module) {
  bind_native_states(module);
  const auto names_in = [](const std::string& library) {
    py::list names;
    for (const auto& entry : games_in(library)) names.append(entry.first);
    return names;
  };
  module.def("built_in_games", [=] { return names_in(""); });
  module.def("games_in", names_in, "library"_a);
  module.def("is_loaded", &is_loaded, "library"_a);

  using Self = const NativeGame&;
  using Keywords = std::map<std::string, std::string>;
  py::classh<NativeGame, BoundGame>(module, "NativeGame", py::is_final(), "A game written in C++.")
      .def(py::init([](const std::string& name, Keywords keywords, const std::string& library) {
             return std::make_shared<NativeGame>(make_game(name, std::move(keywords), library));
           }),
           "name"_a, "keywords"_a = Keywords{}, "library"_a = "")
      .def(py::pickle([](Self self) { return self.info().name; },
                      [](const std::string& name) {
                        return std::make_shared<NativeGame>(native_game_named(name));
                      }))
      .def_property_readonly("built_in", &NativeGame::built_in)
      .def("__repr__",
           [](Self self) { return py::str("load_game({!r})").format(self.info().name); })
      .def_property_readonly("name", [](Self self) { return self.info().name; })
      .def_property_readonly("num_actions", [](Self self) { return self.info().num_actions; })
      .def_property_readonly("num_players", [](Self self) { return self.info().num_players; })
      .def_property_readonly("discount", [](Self self) { return self.info().discount; })
      .def_property_readonly("discount_after_chance",
                             [](Self self) { return self.info().discount_after_chance; })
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
      .def("action_name", &NativeGame::action_name, "state"_a, "action"_a);
}

}  // namespace quickwood
