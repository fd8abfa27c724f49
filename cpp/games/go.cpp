// Go, with area scoring, positional superko and no suicide. An action is a cell, row by row from
// a1, and the last is the pass. Two passes in a row end the game, and all stones then count as
// alive. Black (X) is seat 0.
#include <cmath>
#include <memory>

#include "games/boards.hpp"
#include "games/go_board.hpp"

namespace quickwood::go {
namespace {

// A position, and through `earlier` its history, which it shares with the other lines of play.
struct Step {
  Step() = default;
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  // Lets go of a long history one step at a time, so that the destructors do not nest.
  ~Step() {
    while (earlier.use_count() == 1) earlier = std::shared_ptr(earlier->earlier);
  }

  std::shared_ptr<const Step> earlier;
  Stones stones;
  Points legal;
  Points in_atari;
  std::uint16_t action = 0;  // the one that led here
  std::uint8_t seat = 0;
  std::uint8_t passes = 0;      // in a row
  std::int16_t black_lead = 0;  // once the game is over
};

// The positions that have occurred. A filter on the hash rules out nearly all others at once, and
// the rest are compared stone by stone.
class History {
 public:
  // `later` is room for the positions after `last`.
  History(const Step& last, std::vector<Stones>& later) : last_(&last), later_(later) {
    later.clear();
    for (const Step* step = last_; step != nullptr; step = step->earlier.get()) mark(step->stones);
  }

  void add(const Stones& stones) {
    mark(stones);
    later_.push_back(stones);
  }

  bool holds(const Stones& stones) const {
    if ((filter_[word(stones)] & bits(stones)) != bits(stones)) return false;
    if (std::ranges::find(later_.rbegin(), later_.rend(), stones) != later_.rend()) return true;
    const Step* step = last_;
    while (step != nullptr && step->stones != stones) step = step->earlier.get();
    return step != nullptr;
  }

 private:
  static std::size_t word(const Stones& stones) { return stones.hash >> 56U; }
  static std::uint64_t bits(const Stones& stones) {
    return (std::uint64_t{1} << (stones.hash % 64)) | (std::uint64_t{1} << (stones.hash / 64 % 64));
  }
  void mark(const Stones& stones) { filter_[word(stones)] |= bits(stones); }

  const Step* last_;
  std::vector<Stones>& later_;
  std::array<std::uint64_t, 256> filter_{};
};

class Go {
 public:
  struct State {
    // Equal states have had the same moves.
    bool operator==(const State& other) const {
      const Step* ours = last.get();
      const Step* theirs = other.last.get();
      for (; ours != theirs; ours = ours->earlier.get(), theirs = theirs->earlier.get()) {
        if (ours == nullptr || theirs == nullptr || ours->action != theirs->action) return false;
      }
      return true;
    }
    std::shared_ptr<const Step> last;
  };

  explicit Go(Parameters& parameters)
      : size_(parameters.integer("size", kLargest, 2, kLargest)),
        komi_(parameters.real("komi", 7.5, -361, 361)),
        pass_(size_ * size_),
        empty_(size_),
        info_(rivals_info(pass_ + 1, {kPlanes, size_, size_})) {
    if (std::fmod(komi_, 0.5) != 0)
      throw std::invalid_argument(text("go: komi must be a multiple of 0.5, got ", komi_));
    info_.max_moves = (4 * pass_) + 64;
    add_square_symmetries(info_, size_);
  }

  const GameInfo& info() const { return info_; }
  static int current_player(const State& state) { return state.last->seat; }
  static bool is_terminal(const State& state) { return state.last->passes == 2; }
  static std::size_t state_bytes(const State& /*state*/, const State& /*parent*/) {
    return sizeof(Step) + 64;  // with the reference counts, and the allocator's part
  }

  State initial_state() const {
    auto step = std::make_shared<Step>();
    for (const Point point : points()) step->legal.set(point);
    return {step};
  }

  void legal_actions(const State& state, std::vector<Action>& actions) const {
    for (Action cell = 0; cell < pass_; ++cell) {
      if (state.last->legal[points()[cell]]) actions.push_back(cell);
    }
    actions.push_back(pass_);
  }

  void play(State& state, Action action) const {
    const Step& last = *state.last;
    Board board = board_of(last);
    auto step = std::make_shared<Step>();
    step->earlier = state.last;
    step->stones = last.stones;
    step->action = action;
    step->seat = 1 - last.seat;
    if (action == pass_) {
      step->passes = last.passes + 1;
    } else {
      board.foresee(last.seat, points()[action], step->stones);
      board.play(last.seat, points()[action]);
    }
    describe(board, *step);
    state.last = std::move(step);
  }

  void returns(const State& state, std::span<double> totals) const {
    award(0, is_terminal(state) ? state.last->black_lead - komi_ : 0, totals);
  }

  // One board serves the whole rollout, and a move is tested only once it has been drawn.
  void random_returns(const State& state, Random& random, std::span<double> totals) const {
    thread_local std::vector<Stones> later;
    History history(*state.last, later);
    Board board = board_of(*state.last);
    Stones stones = state.last->stones;
    const auto tries = [&](unsigned seat, Point point) {
      Stones next = stones;
      if (!board.foresee(seat, point, next) || history.holds(next)) return false;
      board.play(seat, point);
      history.add(stones = next);
      return true;
    };
    unsigned seat = state.last->seat;
    unsigned passes = state.last->passes;
    for (std::uint32_t moves = 0; passes < 2 && moves < info_.max_moves; ++moves, seat ^= 1U) {
      // The first `untried` empty points are drawn from, and the draw after them is the pass.
      auto untried = static_cast<unsigned>(board.empty_points().size());
      unsigned draw = random.below(untried + 1);
      while (draw < untried && !tries(seat, board.empty_points()[draw])) {
        board.swap_empty_points(draw, --untried);
        draw = random.below(untried + 1);
      }
      passes = draw == untried ? passes + 1 : 0;
    }
    award(0, passes == 2 ? board.black_lead(stones) - komi_ : 0, totals);
  }

  void observe(const State& state, std::span<std::byte* const> fields) const {
    const Step& step = *state.last;
    const auto& stones = step.stones.by_seat;
    std::byte* out = fields[0];
    for (const Points* plane :
         {&stones[step.seat], &stones[1 - step.seat], &step.legal, &step.in_atari}) {
      for (const Point point : points()) *out++ = std::byte{(*plane)[point]};
    }
    for (const bool plane : {step.passes > 0, step.seat == 0})
      out = std::fill_n(out, pass_, std::byte{plane});
  }

  std::string render(const State& state) const {
    const int size = static_cast<int>(size_);
    const auto stone = [&](int row, int column) {
      const Point point = points()[((size - 1 - row) * size) + column];
      const auto& stones = state.last->stones.by_seat;
      return stones[0][point] ? 0 : stones[1][point] ? 1 : -1;
    };
    const auto number = [&](int row) { return padded(std::to_string(size - row), 2) + ' '; };
    std::string picture =
        text(render_board(size, size, stone, number), "\n  ", spaced(kLetters.substr(0, size_)));
    if (state.last->passes == 1) picture += "\nafter a pass";
    if (is_terminal(state)) picture += text("\nX leads by ", state.last->black_lead - komi_);
    return picture;
  }

  std::string action_name(const State& /*state*/, Action action) const {
    return action == pass_ ? "pass" : text(kLetters[action % size_], 1 + (action / size_));
  }

  // The moves, each as two bytes.
  static std::string serialize(const State& state) {
    std::string bytes;
    for (const Step* step = state.last.get(); step->earlier; step = step->earlier.get())
      bytes += {static_cast<char>(step->action % 256), static_cast<char>(step->action / 256)};
    return {bytes.rbegin(), bytes.rend()};
  }

  State deserialize(std::string_view bytes) const {
    State state = initial_state();
    for (std::size_t i = 1; i < bytes.size(); i += 2) {
      const Action action =
          (256 * static_cast<std::uint8_t>(bytes[i - 1])) + static_cast<std::uint8_t>(bytes[i]);
      const bool legal = action == pass_ || (action < pass_ && state.last->legal[points()[action]]);
      if (!legal || is_terminal(state)) throw GameError("these bytes are not a game of Go");
      play(state, action);
    }
    return state;
  }

 private:
  static constexpr unsigned kPlanes = 6;
  static constexpr std::string_view kLetters = "abcdefghjklmnopqrst";

  // By cell.
  std::span<const std::uint16_t> points() const { return empty_.empty_points(); }

  Board board_of(const Step& step) const {
    Board board = empty_;
    const auto& stones = step.stones.by_seat;
    for (const Point point : points()) {
      if (stones[0][point] || stones[1][point]) board.put(stones[1][point] ? 1 : 0, point);
    }
    return board;
  }

  // Fills in what follows from the step's stones, which are on `board`.
  void describe(const Board& board, Step& step) const {
    const Points taken = step.stones.by_seat[0] | step.stones.by_seat[1];
    for (const Point point : points()) step.in_atari[point] = taken[point] && board.in_atari(point);
    if (step.passes == 2) {
      step.black_lead = board.black_lead(step.stones);
      return;
    }
    std::vector<Stones> none;
    const History history(step, none);
    for (const Point point : board.empty_points()) {
      Stones next = step.stones;
      step.legal[point] = board.foresee(step.seat, point, next) && !history.holds(next);
    }
  }

  std::uint32_t size_;
  double komi_;
  Action pass_;
  Board empty_;
  GameInfo info_;
};

const bool registered = register_game<Go>("go");

}  // namespace
}  // namespace quickwood::go
