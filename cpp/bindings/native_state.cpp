// Makes the states of games written in C++ values in Python: they compare, hash, copy and pickle.
#include <pybind11/stl.h>

#include <string_view>
#include <tuple>

#include "bindings/native_game.hpp"

namespace quickwood {
namespace {

// From what equal states have in common. Their bytes may differ, in padding or in pointers.
std::size_t hash_of(const OwnedState& state) {
  const Game& game = state.game();
  Position position;
  Slot copy(game);
  game.advance(state.data(), {}, copy.data(), position);
  game.release(copy.data());
  std::size_t hash = position.player;
  const auto mix = [&](std::size_t part) { hash = Random(hash)() ^ part; };
  for (const Action action : position.actions) mix(action);
  for (const double total : position.returns) mix(std::hash<double>{}(total));
  if (position.player < 0 || game.info().observation.empty()) {
    mix(std::hash<std::string>{}(game.render(state.data())));
    return hash;
  }
  std::vector<std::vector<std::byte>> arrays;
  std::vector<std::byte*> fields;
  for (const Field& field : game.info().observation)
    fields.push_back(arrays.emplace_back(field.bytes).data());
  game.observe(state.data(), fields);
  for (const auto& array : arrays)
    mix(std::hash<std::string_view>{}({reinterpret_cast<const char*>(array.data()), array.size()}));
  return hash;
}

// Rules trust their states, so damaged bytes must not become one.
std::uint32_t checksum(const std::string& name, const std::string& bytes) {
  return py::module_::import("zlib").attr("crc32")(py::bytes(name + bytes)).cast<std::uint32_t>();
}

py::tuple pickled(const OwnedState& state) {
  const std::string& name = state.game().info().name;
  const std::string bytes = state.game().serialize(state.data());
  return py::make_tuple(name, py::bytes(bytes), checksum(name, bytes));
}

std::shared_ptr<OwnedState> unpickled(const py::tuple& parts) {
  std::tuple<std::string, std::string, std::uint32_t> stored;
  try {
    stored = parts.cast<decltype(stored)>();
  } catch (const py::cast_error&) {
    throw py::value_error(text(shown(parts), " is not a state of a native game"));
  }
  const std::string& name = std::get<0>(stored);
  const std::string& bytes = std::get<1>(stored);
  if (checksum(name, bytes) != std::get<2>(stored))
    throw py::value_error(text("these bytes are not a state of ", shown(parts[0])));
  const auto game = native_game_named(name);
  return std::make_shared<OwnedState>(game, [&](void* to) { game->deserialize(bytes, to); });
}

}  // namespace

void bind_native_states(py::module_& module) {
  py::classh<OwnedState>(module, "NativeState", py::is_final(),
                         "An immutable state of a native game.")
      .def(
          "__eq__",
          [](const OwnedState& state, const OwnedState& other) {
            return state.game().info().name == other.game().info().name &&
                   state.game().same(state.data(), other.data());
          },
          py::is_operator())
      .def("__hash__", &hash_of)
      .def("__repr__", [](const OwnedState& state) { return state.game().render(state.data()); })
      .def("__copy__", [](py::object state) { return state; })
      .def("__deepcopy__", [](py::object state, py::handle /*memo*/) { return state; })
      .def(py::pickle(&pickled, &unpickled));
}

}  // namespace quickwood
