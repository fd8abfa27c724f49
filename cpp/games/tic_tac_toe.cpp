// Tic-tac-toe. An action is a cell, from 0 to 8, row by row.
#include <algorithm>
#include <array>
#include <bit>

#include "games/boards.hpp"

namespace quickwood {
namespace {

class TicTacToe {
 public:
  struct State {
    bool operator==(const State&) const = default;
    std::uint16_t mover = 0;  // a bit for each cell
    std::uint16_t other = 0;
  };

  TicTacToe() { add_square_symmetries(info_, 3); }

  const GameInfo& info() const { return info_; }
  static State initial_state() { return {}; }
  static int current_player(const State& state) { return std::popcount(taken(state)) % 2; }
  static bool is_terminal(const State& state) { return lost(state) || taken(state) == kFull; }

  static void legal_actions(const State& state, std::vector<Action>& actions) {
    for (unsigned free = kFull & ~taken(state); free != 0; free &= free - 1) {
      actions.push_back(static_cast<Action>(std::countr_zero(free)));
    }
  }

  static void play(State& state, Action cell) {
    state = {state.other, static_cast<std::uint16_t>(state.mover | (1U << cell))};
  }

  static void returns(const State& state, std::span<double> totals) {
    award(current_player(state), lost(state) ? -1 : 0, totals);
  }

  static void observe(const State& state, std::span<std::byte* const> fields) {
    const unsigned both = state.mover | (unsigned{state.other} << 9U);
    for (unsigned cell = 0; cell < 18; ++cell)
      fields[0][cell] = static_cast<std::byte>((both >> cell) & 1U);
  }

  static std::string render(const State& state) {
    const auto stone = [&](int row, int column) {
      const unsigned bit = 1U << ((3 * row) + column);
      if ((taken(state) & bit) == 0) return -1;
      return (state.mover & bit) != 0 ? current_player(state) : 1 - current_player(state);
    };
    std::string picture;
    for (int row = 0; row < 3; ++row) {
      // Beside the board are its cells' numbers.
      picture += text(row > 0 ? "\n" : "",
                      render_board(1, 3, [&](int, int column) { return stone(row, column); }),
                      "    ", 3 * row, " ", (3 * row) + 1, " ", (3 * row) + 2);
    }
    return picture;
  }

 private:
  static constexpr unsigned kFull = 0777;
  // Whether a set of cells holds a line. An octal digit is a row.
  static constexpr auto kWins = [] {
    std::array<bool, kFull + 1> wins{};
    for (unsigned cells = 0; cells <= kFull; ++cells) {
      for (const unsigned line : {07U, 070U, 0700U, 0111U, 0222U, 0444U, 0421U, 0124U}) {
        wins[cells] = wins[cells] || (cells & line) == line;
      }
    }
    return wins;
  }();

  static bool lost(const State& state) { return kWins[state.other & kFull]; }
  static unsigned taken(const State& state) { return state.mover | state.other; }

  GameInfo info_ = rivals_info(9, {2, 3, 3});
};

const bool registered = register_game<TicTacToe>("tic-tac-toe");

}  // namespace
}  // namespace quickwood
