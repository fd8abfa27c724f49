// The built-in games, by name.
#pragma once

#include "quickwood/game.hpp"

namespace quickwood {

// They register themselves as a user's games do, in the library that they are linked into.
inline const Registry& built_in_games() { return registered_games(); }

}  // namespace quickwood
