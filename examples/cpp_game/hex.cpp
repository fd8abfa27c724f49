// Hex: X joins the top row to the bottom one, and O the left column to the right one. An action is
// a cell, row by row.
#include <array>
#include <quickwood/game.hpp>

namespace {

using quickwood::Action;

class Hex {
 public:
  // Trivially copyable, so the search stores none and Python can pickle it.
  struct State {
    bool operator==(const State&) const = default;
    std::array<std::uint64_t, 2> stones{};  // by seat: a byte for each row, a bit for each column
    int mover = 0;
    bool over = false;
  };

  explicit Hex(quickwood::Parameters& parameters) : size_(parameters.integer("size", 7, 2, 7)) {
    info_.num_actions = size_ * size_;
    info_.min_return = -1;
    info_.max_return = 1;
    info_.step_rewards = false;
    info_.observation = {
        {.name = "", .dtype = "uint8", .shape = {3, size_, size_}, .bytes = 3 * size_ * size_}};
  }

  const quickwood::GameInfo& info() const { return info_; }
  State initial_state() const { return {}; }
  int current_player(const State& state) const { return state.mover; }
  bool is_terminal(const State& state) const { return state.over; }

  void legal_actions(const State& state, std::vector<Action>& actions) const {
    for (Action cell = 0; cell < info_.num_actions; ++cell) {
      if (((state.stones[0] | state.stones[1]) & bit(cell)) == 0) actions.push_back(cell);
    }
  }

  void play(State& state, Action cell) const {
    state.stones[state.mover] |= bit(cell);
    state.over = joins(state.stones[state.mover], state.mover);
    state.mover = 1 - state.mover;
  }

  void returns(const State& state, std::span<double> totals) const {
    totals[state.mover] = state.over ? -1 : 0;
    totals[1 - state.mover] = state.over ? 1 : 0;
  }

  // The members from here on are optional.

  // The mover's stones, the other player's, and a plane that says which sides the mover must join.
  void observe(const State& state, std::span<std::byte* const> fields) const {
    const std::uint64_t sides = state.mover == 0 ? 0 : ~std::uint64_t{0};
    std::byte* out = fields[0];
    for (const auto plane : {state.stones[state.mover], state.stones[1 - state.mover], sides}) {
      for (Action cell = 0; cell < info_.num_actions; ++cell)
        *out++ = std::byte{(plane & bit(cell)) != 0};
    }
  }

  std::string render(const State& state) const {
    std::string picture;
    for (Action cell = 0; cell < info_.num_actions; ++cell) {
      if (cell > 0) picture += cell % size_ == 0 ? '\n' + std::string(cell / size_, ' ') : " ";
      picture += state.stones[0] & bit(cell) ? 'X' : state.stones[1] & bit(cell) ? 'O' : '.';
    }
    return picture;
  }

  std::string action_name(const State& /*state*/, Action cell) const {
    return quickwood::text("abcdefg"[cell % size_], 1 + (cell / size_));
  }

 private:
  std::uint64_t bit(Action cell) const {
    return std::uint64_t{1} << ((8 * (cell / size_)) + (cell % size_));
  }

  // Spreads from the seat's first side through its stones. The empty eighth column stops a wrap.
  bool joins(std::uint64_t stones, int seat) const {
    const std::uint64_t side = seat == 0 ? 0xff : 0x0101'0101'0101'0101;
    std::uint64_t reached = stones & side;
    for (std::uint64_t before = 0; reached != before;) {
      before = reached;
      for (const int step : {1, 7, 8}) reached |= stones & ((before << step) | (before >> step));
    }
    return (reached & (side << ((size_ - 1) * (seat == 0 ? 8 : 1)))) != 0;
  }

  std::uint32_t size_;
  quickwood::GameInfo info_;
};

const bool registered = quickwood::register_game<Hex>("hex");

}  // namespace
