// Runs a game whose methods Numba has compiled.
#include "bindings/bound_game.hpp"

namespace quickwood {

void bind_compiled_games(py::module_& /*module*/) {}

}  // namespace quickwood
