// The built-in games, by name.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "quickwood/game.hpp"

namespace quickwood {

using GameFactory = std::function<std::shared_ptr<const Game>()>;

inline std::map<std::string, GameFactory>& built_in_games() {
  static std::map<std::string, GameFactory> games;
  return games;
}

// A game's file ends with `const bool registered = register_game<ItsRules>();`.
template <Rules R>
bool register_game() noexcept {
  built_in_games()[R{}.info().name] = [] { return std::make_shared<const GameOf<R>>(); };
  return true;
}

}  // namespace quickwood
