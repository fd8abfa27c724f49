#include "bindings/game_library.hpp"

#include <dlfcn.h>

#include <functional>
#include <numeric>
#include <string_view>

#include "bindings/convert.hpp"
#include "games/registry.hpp"

namespace quickwood {
namespace {

template <class Function>
auto call(void* handle, const char* name, const std::string& library) {
  auto* const function = reinterpret_cast<Function*>(dlsym(handle, name));
  if (function == nullptr) {
    throw GameError(text(library, " is not a game's library: its source must include ",
                         "<quickwood/game.hpp> and call register_game"));
  }
  return function();
}

void require_permutation(const std::vector<std::uint32_t>& items, std::size_t size,
                         const char* what) {
  std::vector<std::uint32_t> all(size);
  std::iota(all.begin(), all.end(), 0);
  auto sorted = items;
  std::ranges::sort(sorted);
  if (sorted != all) {
    throw GameError(
        text("the ", what, " of a symmetry in info() must hold each number below ", size, " once"));
  }
}

// The search trusts these when it lays out its buffers.
void check_observation(const GameInfo& info) {
  for (const Field& field : info.observation) {
    const py::array sample(py::dtype(field.dtype), field.shape);
    if (!holds_numbers(sample))
      throw GameError(text("info().observation has the dtype ", field.dtype, ", not a number's"));
    if (std::cmp_not_equal(sample.nbytes(), field.bytes)) {
      throw GameError(text("info().observation gives ", field.bytes, " bytes to an array of ",
                           field.dtype, " and shape ", shape_of(sample), ", which takes ",
                           sample.nbytes()));
    }
  }
  for (const Symmetry& symmetry : info.symmetries) {
    if (info.observation.size() != 1 || !info.observation[0].name.empty())
      throw GameError("info().symmetries need an observation of one array, with no name");
    const auto& shape = info.observation[0].shape;
    require_permutation(symmetry.cells,
                        std::reduce(shape.begin(), shape.end(), std::size_t{1}, std::multiplies{}),
                        "cells");
    require_permutation(symmetry.actions, info.num_actions, "actions");
  }
}

}  // namespace

// A library is never closed, since its states and its exceptions may outlive its games.
const Registry& games_in(const std::string& library) {
  if (library.empty()) return built_in_games();
  void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): each thread has its own message
  if (handle == nullptr) throw GameError(text("cannot load a game's library: ", dlerror()));
  const int version = call<int()>(handle, "quickwood_interface_version", library);
  if (version != kInterfaceVersion) {
    throw GameError(text(library, " was built for version ", version,
                         " of the game interface, and this is version ", kInterfaceVersion,
                         ": build it again with the header in quickwood.get_include()"));
  }
  const std::string_view flavour =
      call<const char*()>(handle, "quickwood_standard_library", library);
  if (flavour != kStandardLibrary) {
    throw GameError(text(library, " was built with ", flavour, ": build it again with ",
                         kStandardLibrary, ", as quickwood was"));
  }
  const Registry& games = *call<const Registry*()>(handle, "quickwood_games", library);
  if (games.empty()) {
    throw GameError(text(library, " registers no game: end its source with const bool ",
                         "registered = quickwood::register_game<MyRules>(\"my-game\");"));
  }
  return games;
}

bool is_loaded(const std::string& library) {
  return dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD) != nullptr;
}

std::shared_ptr<const Game> make_game(const std::string& name,
                                      std::map<std::string, std::string> keywords,
                                      const std::string& library) {
  const Registry& games = games_in(library);
  const auto found = games.find(name);
  if (found == games.end()) throw py::value_error(text("no game is named ", name));
  auto game = found->second({library.empty() ? name : library + ':' + name, std::move(keywords)});
  if (!library.empty()) check_observation(game->info());
  return game;
}

}  // namespace quickwood
