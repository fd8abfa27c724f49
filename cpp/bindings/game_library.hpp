// Finds the games that are written in C++: the built-in ones, and those of a user's library.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "quickwood/game.hpp"

namespace quickwood {

// `library` is the path of a shared library, or empty for the built-in games.
const Registry& games_in(const std::string& library);

// Whether this process holds the library, even one that was refused.
bool is_loaded(const std::string& library);

// The keywords' values are Python literals.
std::shared_ptr<const Game> make_game(const std::string& name,
                                      std::map<std::string, std::string> keywords,
                                      const std::string& library);

}  // namespace quickwood
