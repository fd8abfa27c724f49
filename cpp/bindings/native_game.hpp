// What the bindings of C++ games and of their states need from each other.
#pragma once

#include "bindings/bound_game.hpp"

namespace quickwood {

// The game whose `name` this is.
std::shared_ptr<const Game> native_game_named(const std::string& name);

void bind_native_states(py::module_& module);

}  // namespace quickwood
