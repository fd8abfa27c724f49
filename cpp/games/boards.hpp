// What board games have in common: their terms, their symmetries and their pictures.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>

#include "quickwood/game.hpp"

namespace quickwood {

// Two rivals, who observe an array of bytes. A win is 1 and a loss -1.
inline GameInfo rivals_info(std::size_t num_actions, const std::vector<std::size_t>& shape) {
  const std::size_t bytes =
      std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies{});
  return {.num_actions = static_cast<std::uint32_t>(num_actions),
          .min_return = -1,
          .max_return = 1,
          .step_rewards = false,
          .observation = {{"", "uint8", shape, bytes}}};
}

// The rivals' returns, where `seat` is ahead by `lead`.
template <class Number>
void award(int seat, Number lead, std::span<double> totals) {
  const int result = (lead > 0 ? 1 : 0) - (lead < 0 ? 1 : 0);
  totals[0] = seat == 0 ? result : -result;
  totals[1] = seat == 0 ? -result : result;
}

// The observation is planes of `cells` cells. `source(cell)` is the cell of the original that the
// image shows there, and `action(a)` the original's action that is the image's action a.
template <class Source, class ActionSource>
void add_symmetry(GameInfo& info, std::uint32_t cells, Source source, ActionSource action) {
  Symmetry& symmetry = info.symmetries.emplace_back();
  for (std::uint32_t i = 0; i < info.observation[0].bytes; ++i)
    symmetry.cells.push_back((i / cells * cells) + source(i % cells));
  for (Action a = 0; a < info.num_actions; ++a) symmetry.actions.push_back(action(a));
}

// Where one of the 8 ways to turn and flip a square board takes a cell. Way 0 changes nothing.
inline std::uint32_t turned(std::uint32_t cell, std::uint32_t size, std::uint32_t way) {
  const std::uint32_t row = (way & 1U) != 0 ? size - 1 - (cell / size) : cell / size;
  const std::uint32_t column = (way & 2U) != 0 ? size - 1 - (cell % size) : cell % size;
  return (way & 4U) != 0 ? (size * column) + row : (size * row) + column;
}

// For a game whose actions are its cells, and then perhaps a pass.
inline void add_square_symmetries(GameInfo& info, std::uint32_t size) {
  for (std::uint32_t way = 0; way < 8; ++way) {
    const auto source = [=](std::uint32_t cell) {
      return cell < size * size ? turned(cell, size, way) : cell;
    };
    add_symmetry(info, size * size, source, source);
  }
}

inline std::string padded(const std::string& label, std::size_t width) {
  return std::string(width - std::min(width, label.size()), ' ') + label;
}

// `stone(row, column)` is the seat that has a stone there, or -1. `label(row)` starts each line.
template <class Stone, class Label>
std::string render_board(int rows, int columns, Stone stone, Label label) {
  std::string picture;
  for (int row = 0; row < rows; ++row) {
    if (row > 0) picture += '\n';
    picture += label(row);
    for (int column = 0; column < columns; ++column) {
      if (column > 0) picture += ' ';
      picture += ".XO"[stone(row, column) + 1];
    }
  }
  return picture;
}

template <class Stone>
std::string render_board(int rows, int columns, Stone stone) {
  return render_board(rows, columns, stone, [](int) { return std::string(); });
}

// A line under a board: each column's letter after a space.
inline std::string spaced(std::string_view letters) {
  std::string line;
  for (const char letter : letters) line += {' ', letter};
  return line;
}

}  // namespace quickwood
