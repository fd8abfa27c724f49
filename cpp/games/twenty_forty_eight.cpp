// 2048. The actions are up, right, down and left, and one is legal if it moves a tile. The outcome
// 2 * cell puts a 2 on that cell, counted row by row, and the outcome after it a 4.
//
// A board has four bits for each cell: 0 if it is empty, and else the tile's power of two.
#include <array>
#include <bit>

#include "games/bits.hpp"
#include "games/boards.hpp"

namespace quickwood {
namespace {

enum Direction : std::uint8_t { up, right, down, left };

constexpr std::uint64_t kEachCell = 0x11 * kEachByte;
constexpr double kChanceOfFour = 0.1;

// A row of four cells, after a slide towards its first cell and after one towards its last.
struct Slides {
  std::array<std::uint16_t, 2> rows;
  std::uint32_t score;  // the same both ways
};

Slides slides_of(unsigned row) {
  Slides slides{};
  for (const unsigned way : {0U, 1U}) {
    const auto shift = [way](unsigned cell) { return 4 * (way == 0 ? cell : 3 - cell); };
    unsigned tiles = 0;
    unsigned waiting = 0;  // the last tile, unless it has been merged
    slides.score = 0;
    for (unsigned cell = 0; cell < 4; ++cell) {
      const unsigned tile = (row >> shift(cell)) & 15U;
      if (tile == 0) continue;
      if (tile == waiting) {
        slides.rows[way] += 1U << shift(tiles - 1);
        slides.score += 2U << std::exchange(waiting, 0);
      } else {
        slides.rows[way] += (waiting = tile) << shift(tiles++);
      }
    }
  }
  return slides;
}

const std::vector<Slides>& slides_by_row() {
  static const auto table = [] {
    std::vector<Slides> rows(1U << 16U);
    for (unsigned row = 0; row < rows.size(); ++row) rows[row] = slides_of(row);
    return rows;
  }();
  return table;
}

class TwentyFortyEight {
 public:
  struct State {
    bool operator==(const State&) const = default;
    std::uint64_t board = 0;
    std::uint32_t score = 0;
    std::uint16_t to_add = 2;  // tiles that chance owes
    std::uint16_t legal = 0;   // a bit for each direction
  };

  // The largest tile that fits in four bits must end the game.
  explicit TwentyFortyEight(Parameters& parameters)
      : last_tiles_(kEachCell * std::countr_zero(parameters.choice(
                                    "max_tile", {32768U, 16384U, 8192U, 4096U, 2048U, 1024U, 512U,
                                                 256U, 128U, 64U, 32U, 16U, 8U}))) {
    for (std::uint32_t way = 0; way < 8; ++way) {
      const auto source = [way](std::uint32_t cell) { return turned(cell, 4, way); };
      // A direction is the step from the middle of a board of 3 x 3 to one of these cells.
      const auto direction = [way](Action action) {
        constexpr std::array kCells{1U, 5U, 7U, 3U};
        return static_cast<Action>(std::ranges::find(kCells, turned(kCells[action], 3, way)) -
                                   kCells.begin());
      };
      add_symmetry(info_, 16, source, direction);
    }
  }

  const GameInfo& info() const { return info_; }
  static State initial_state() { return {}; }
  static int current_player(const State& state) { return state.to_add != 0 ? kChance : 0; }
  static bool is_terminal(const State& state) { return state.to_add == 0 && state.legal == 0; }
  static void returns(const State& state, std::span<double> totals) { totals[0] = state.score; }

  static void legal_actions(const State& state, std::vector<Action>& actions) {
    for_each_bit(state.legal, [&](unsigned direction) { actions.push_back(direction); });
  }

  static Action random_action(const State& state, Random& random) {
    constexpr std::uint64_t kCounts = 0x4332'3221'3221'2110;  // of the bits of 0 to 15
    const unsigned legal = state.legal & 15U;
    return kBitPlaces[legal][random.below((kCounts >> (4 * legal)) & 15U)];
  }

  static void chance_outcomes(const State& state, std::vector<Action>& outcomes,
                              std::vector<double>& probabilities) {
    const std::uint64_t cells = zeros(state.board);
    const double each = 1.0 / std::popcount(cells);
    for_each_bit(cells, [&](unsigned place) {
      outcomes.insert(outcomes.end(), {place / 2, (place / 2) + 1});
      probabilities.insert(probabilities.end(), {(1 - kChanceOfFour) * each, kChanceOfFour * each});
    });
  }

  static Action random_outcome(const State& state, Random& random) {
    const Action two = random_bit(zeros(state.board), random) / 2;
    return two + (random.uniform() < kChanceOfFour ? 1 : 0);
  }

  void play(State& state, Action action) const {
    if (state.to_add != 0) {
      state.board |= std::uint64_t{1 + (action & 1U)} << (4 * ((action / 2) % 16));
      state.legal = --state.to_add == 0 ? directions(state.board) : 0;
      return;
    }
    // Masks stand in for branches on the direction, which random play would mispredict.
    const std::uint64_t vertical = (action & 1U) - std::uint64_t{1};
    const unsigned way = action == right || action == down ? 1 : 0;
    const std::uint64_t rows = transposed(state.board, vertical);
    std::uint64_t slid = 0;
    for (unsigned shift = 0; shift < 64; shift += 16) {
      const Slides& slides = slides_[(rows >> shift) & 0xffffU];
      slid |= std::uint64_t{slides.rows[way]} << shift;
      state.score += slides.score;
    }
    state.board = transposed(slid, vertical);
    state.to_add = zeros(slid ^ last_tiles_) == 0 ? 1 : 0;
    state.legal = 0;
  }

  static void observe(const State& state, std::span<std::byte* const> fields) {
    std::fill_n(fields[0], 256, std::byte{0});
    for (unsigned cell = 0; cell < 16; ++cell)
      fields[0][(16 * power_at(state, cell)) + cell] = std::byte{1};
  }

  static std::string render(const State& state) {
    std::string picture;
    for (unsigned cell = 0; cell < 16; ++cell) {
      const unsigned power = power_at(state, cell);
      picture += padded(power == 0 ? "." : std::to_string(1U << power), 6);
      if (cell % 4 == 3) picture += '\n';
    }
    return text(picture, "score: ", state.score);
  }

  static std::string action_name(const State& state, Action action) {
    if (state.to_add == 0) return std::array{"up", "right", "down", "left"}.at(action);
    return text(2U << (action % 2), " at ", "abcd"[action / 2 % 4], 1 + (action / 8));
  }

 private:
  static unsigned power_at(const State& state, unsigned cell) {
    return (state.board >> (4 * cell)) & 15U;
  }

  // A 1 in each cell that holds 0.
  static std::uint64_t zeros(std::uint64_t board) {
    board |= board >> 2U;
    return ~(board | (board >> 1U)) & kEachCell;
  }

  // `really` is all ones, or else 0 to leave the board as it is.
  static std::uint64_t transposed(std::uint64_t board, std::uint64_t really) {
    const auto exchange = [&](std::uint64_t cells, unsigned distance) {
      const std::uint64_t changes = (board ^ (board >> distance)) & cells & really;
      board ^= changes | (changes << distance);
    };
    exchange(0x0000'f0f0'0000'f0f0, 12);
    exchange(0x0000'0000'ff00'ff00, 24);
    return board;
  }

  static unsigned directions(std::uint64_t board) {
    const std::uint64_t empty = zeros(board);
    // `cells` are those that have a neighbour `distance` bits on.
    const auto along = [&](std::uint64_t cells, unsigned distance, unsigned back, unsigned forth) {
      const std::uint64_t pairs = zeros(board ^ (board >> distance));
      const std::uint64_t backwards = (pairs | empty) & ~(empty >> distance) & cells;
      const std::uint64_t forwards = (pairs | (empty >> distance)) & ~empty & cells;
      return (unsigned{backwards != 0} << back) | (unsigned{forwards != 0} << forth);
    };
    return along(0x0111'0111'0111'0111, 4, left, right) |
           along(0x0000'1111'1111'1111, 16, up, down);
  }

  std::uint64_t last_tiles_;  // in each cell, the tile that ends the game
  const Slides* slides_ = slides_by_row().data();
  GameInfo info_{.num_actions = 4,
                 .num_players = 1,
                 .payoffs = Payoffs::general,
                 .max_moves = 1U << 17U,  // more than a board has room for
                 .observation = {{"", "uint8", {16, 4, 4}, 256}}};
};

const bool registered = register_game<TwentyFortyEight>("2048");

}  // namespace
}  // namespace quickwood
