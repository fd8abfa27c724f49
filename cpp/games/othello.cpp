// Othello. An action is a cell, row by row from a1, and the last is the pass, which is legal only
// where nothing else is. Black (X) is seat 0.
//
// A bitboard has a byte for each row and a bit for each column, whatever the size.
#include <array>
#include <bit>

#include "games/bits.hpp"
#include "games/boards.hpp"

namespace quickwood {
namespace {

class Othello {
 public:
  struct State {
    bool operator==(const State&) const = default;
    std::uint64_t mover = 0;
    std::uint64_t other = 0;
    std::uint64_t legal = 0;
    std::uint32_t seat = 0;
    std::uint32_t over = 0;
  };

  explicit Othello(Parameters& parameters)
      : size_(parameters.choice("size", {8U, 6U})),
        pass_(size_ * size_),
        info_(rivals_info(pass_ + 1, {3, size_, size_})) {
    add_square_symmetries(info_, size_);
    for (Action cell = 0; cell < pass_; ++cell) {
      const unsigned place = (8 * (cell / size_)) + (cell % size_);
      cell_at_[place] = cell;
      board_ |= bit_of_[cell] = std::uint64_t{1} << place;
    }
  }

  const GameInfo& info() const { return info_; }
  static int current_player(const State& state) { return static_cast<int>(state.seat); }
  static bool is_terminal(const State& state) { return state.over != 0; }

  State initial_state() const {
    const std::uint64_t corner = std::uint64_t{1} << (9 * ((size_ / 2) - 1));
    const std::uint64_t black = 0x0102 * corner;
    const std::uint64_t white = 0x0201 * corner;
    return {black, white, moves(black, white)};
  }

  void legal_actions(const State& state, std::vector<Action>& actions) const {
    for_each_bit(state.legal, [&](unsigned place) { actions.push_back(cell_at_[place]); });
    if (state.legal == 0) actions.push_back(pass_);
  }

  Action random_action(const State& state, Random& random) const {
    return state.legal == 0 ? pass_ : cell_at_[random_bit(state.legal, random)];
  }

  void play(State& state, Action action) const {
    const std::uint64_t disc = bit_of_[action];
    std::uint64_t flips = 0;
    for_each_line(disc, state.other, [&](std::uint64_t run, std::uint64_t beyond) {
      flips |= run & (0 - static_cast<std::uint64_t>((beyond & state.mover) != 0));
    });
    const std::uint64_t mover = state.other ^ flips;
    const std::uint64_t other = state.mover | flips | disc;
    const std::uint64_t legal = moves(mover, other);
    state = {mover, other, legal, state.seat ^ 1U, legal == 0 && moves(other, mover) == 0};
  }

  static void returns(const State& state, std::span<double> totals) {
    const int lead = std::popcount(state.mover) - std::popcount(state.other);
    award(current_player(state), is_terminal(state) ? lead : 0, totals);
  }

  void observe(const State& state, std::span<std::byte* const> fields) const {
    std::byte* out = fields[0];
    for (const std::uint64_t plane : {state.mover, state.other, state.legal}) {
      for (Action cell = 0; cell < pass_; ++cell) *out++ = std::byte{(plane & bit_of_[cell]) != 0};
    }
  }

  std::string render(const State& state) const {
    const auto disc = [&](int row, int column) {
      const std::uint64_t bit = bit_of_[(size_ * row) + column];
      if ((state.mover & bit) != 0) return current_player(state) & 1;
      return (state.other & bit) != 0 ? ~current_player(state) & 1 : -1;
    };
    const auto number = [](int row) { return std::to_string(row + 1) + ' '; };
    const int size = static_cast<int>(size_);
    return text(' ', spaced(kLetters.substr(0, size_)), '\n',
                render_board(size, size, disc, number));
  }

  std::string action_name(const State& /*state*/, Action action) const {
    return action == pass_ ? "pass" : text(kLetters[action % size_], 1 + (action / size_));
  }

 private:
  static constexpr std::string_view kLetters = "abcdefgh";

  // For each of the 8 directions, visits the runs of `over` that start beside `from`, and those
  // runs moved one step on.
  template <class Visit>
  static void for_each_line(std::uint64_t from, std::uint64_t over, Visit visit) {
    const auto along = [&](std::uint64_t path, auto step) {
      const std::uint64_t pairs = path & step(path);
      std::uint64_t run = path & step(from);
      run |= path & step(run);
      run |= pairs & step(step(run));
      run |= pairs & step(step(run));
      visit(run, step(run));
    };
    const auto both_ways = [&]<unsigned kShift>(std::uint64_t path) {
      along(path, [](std::uint64_t bits) { return bits << kShift; });
      along(path, [](std::uint64_t bits) { return bits >> kShift; });
    };
    const std::uint64_t inner = over & (0x7e * kEachByte);  // no run wraps around a side
    both_ways.template operator()<1>(inner);
    both_ways.template operator()<7>(inner);
    both_ways.template operator()<8>(over);
    both_ways.template operator()<9>(inner);
  }

  std::uint64_t moves(std::uint64_t mover, std::uint64_t other) const {
    std::uint64_t ends = 0;
    for_each_line(mover, other, [&](std::uint64_t, std::uint64_t beyond) { ends |= beyond; });
    return ends & board_ & ~(mover | other);
  }

  std::uint32_t size_;
  Action pass_;
  GameInfo info_;
  std::uint64_t board_ = 0;
  std::array<std::uint64_t, 65> bit_of_{};  // by action: none for the pass
  std::array<Action, 64> cell_at_{};
};

const bool registered = register_game<Othello>("othello");

}  // namespace
}  // namespace quickwood
