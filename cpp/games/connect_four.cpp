// Connect Four. An action is a column, from 0 to 6. Row 0 of the observation is the top.
//
// A bitboard has a byte for each row, from the bottom up, and a bit for each column. Bit 7 stays
// empty, so that no line wraps around an edge.
#include <array>
#include <bit>
#include <cstring>

#include "games/boards.hpp"

namespace quickwood {
namespace {

constexpr unsigned kRows = 6;
constexpr unsigned kColumns = 7;

// What the game needs to know of a row's bits.
struct Row {
  std::array<std::uint8_t, 8> cells;    // 0 or 1, by column
  std::array<std::uint8_t, 7> columns;  // those that are empty
  std::uint8_t num_empty;
};

constexpr auto kRowTable = [] {
  std::array<Row, 128> rows{};
  for (unsigned bits = 0; bits < rows.size(); ++bits) {
    Row& row = rows[bits];
    for (std::uint8_t column = 0; column < kColumns; ++column) {
      row.cells[column] = (bits >> column) & 1U;
      if (row.cells[column] == 0) row.columns[row.num_empty++] = column;
    }
  }
  return rows;
}();

class ConnectFour {
 public:
  struct State {
    bool operator==(const State&) const = default;
    std::uint64_t other = 0;  // the stones of the player who has just moved
    std::uint64_t taken = 0;  // all stones, and in the top bit the player to move
  };

  ConnectFour() {
    add_symmetry(info_, kRows * kColumns, std::identity{}, std::identity{});
    add_symmetry(
        info_, kRows * kColumns,
        [](std::uint32_t cell) { return cell + (kColumns - 1) - (2 * (cell % kColumns)); },
        [](Action column) { return kColumns - 1 - column; });
  }

  const GameInfo& info() const { return info_; }
  static State initial_state() { return {}; }
  static int current_player(const State& state) { return static_cast<int>(state.taken >> 63U); }
  static bool is_terminal(const State& state) {
    return has_four(state.other) || top(state).num_empty == 0;
  }

  static void legal_actions(const State& state, std::vector<Action>& actions) {
    const Row& row = top(state);
    actions.assign(row.columns.begin(), row.columns.begin() + row.num_empty);
  }

  static Action random_action(const State& state, Random& random) {
    return top(state).columns[random.below(top(state).num_empty)];
  }

  static void play(State& state, Action column) {
    const std::uint64_t free = ~state.taken & (kFirstColumn << column);
    const std::uint64_t stone = free & (0 - free);
    state.other = mover(state) | stone;
    state.taken ^= stone | kTurn;
  }

  static void returns(const State& state, std::span<double> totals) {
    const int won = has_four(state.other) ? 1 : 0;
    const int first = current_player(state) == 1 ? won : -won;
    totals[0] = first;
    totals[1] = -first;
  }

  static void observe(const State& state, std::span<std::byte* const> fields) {
    std::byte* cell = fields[0];
    for (const std::uint64_t stones : {mover(state), state.other}) {
      for (unsigned row = kRows; row-- > 0; cell += kColumns) {
        std::memcpy(cell, row_of(stones, row).cells.data(), kColumns);
      }
    }
  }

  static std::string render(const State& state) {
    const auto stone = [&](int row, int column) {
      const std::uint64_t bit = std::uint64_t{1} << ((8 * (5 - row)) + column);
      if ((state.taken & bit) == 0) return -1;
      return (state.other & bit) != 0 ? 1 - current_player(state) : current_player(state);
    };
    return render_board(kRows, kColumns, stone) + "\n0 1 2 3 4 5 6";
  }

 private:
  static constexpr std::uint64_t kFirstColumn = 0x0101'0101'0101;
  static constexpr std::uint64_t kTurn = std::uint64_t{1} << 63U;

  static std::uint64_t mover(const State& state) { return (state.taken ^ state.other) & ~kTurn; }
  static const Row& row_of(std::uint64_t stones, unsigned row) {
    return kRowTable[(stones >> (8 * row)) & 127U];
  }
  static const Row& top(const State& state) { return row_of(state.taken, kRows - 1); }

  static bool has_four(std::uint64_t stones) {
    std::uint64_t fours = 0;
    for (const unsigned step : {1U, 7U, 8U, 9U}) {
      const std::uint64_t pairs = stones & (stones >> step);
      fours |= pairs & (pairs >> (2 * step));
    }
    return fours != 0;
  }

  GameInfo info_ = rivals_info(kColumns, {2, kRows, kColumns});
};

const bool registered = register_game<ConnectFour>("connect-four");

}  // namespace
}  // namespace quickwood
