// What games of two rivals who place stones on a grid have in common.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>

#include "quickwood/game.hpp"

namespace quickwood {

// A win is 1 and a loss -1. The observation's planes are the mover's stones, then the other's.
inline GameInfo board_info(std::string name, std::uint32_t num_actions, std::size_t rows,
                           std::size_t columns) {
  return {.name = std::move(name),
          .num_actions = num_actions,
          .min_return = -1,
          .max_return = 1,
          .step_rewards = false,
          .observation = {{"", "uint8", {2, rows, columns}, 2 * rows * columns}}};
}

// `source(cell)` is the cell of the original that the image shows there, and `action(a)` the
// original's action that is the image's action a.
template <class Source, class ActionSource>
void add_symmetry(GameInfo& info, Source source, ActionSource action) {
  Symmetry& symmetry = info.symmetries.emplace_back();
  const auto size = static_cast<std::uint32_t>(info.observation[0].bytes / 2);
  for (std::uint32_t i = 0; i < 2 * size; ++i)
    symmetry.cells.push_back((i / size * size) + source(i % size));
  for (Action a = 0; a < info.num_actions; ++a) symmetry.actions.push_back(action(a));
}

// `stone(row, column)` is the seat that has a stone there, or -1.
template <class Stone>
std::string render_board(int rows, int columns, Stone stone) {
  std::string picture;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      if (row + column > 0) picture += column == 0 ? '\n' : ' ';
      picture += ".XO"[stone(row, column) + 1];
    }
  }
  return picture;
}

}  // namespace quickwood
