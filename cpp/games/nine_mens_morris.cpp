// Nine men's morris. The 24 points are numbered row by row from a7. An action below 24 places a man
// on that point, or after a mill removes one from it. Action 24 + 24 * from + to moves a man.
//
// A mill removes a man that is in no mill, or any man if all are. A player with three men may move
// to any empty point. One with two men, or with no move, has lost. No rule ends a repetition.
//
// A set of points has a byte for each ring, from the outside in, and in it a bit for each point,
// clockwise from the top left corner. A bit's number is called a place.
#include <algorithm>
#include <array>
#include <bit>

#include "games/bits.hpp"
#include "games/boards.hpp"

namespace quickwood {
namespace {

constexpr unsigned kPoints = 24;
constexpr unsigned kMen = 9;
constexpr std::uint32_t kAll = 0xffffff;
constexpr std::uint32_t kCorners = 0x555555;

// A place's cell on a grid of 7 x 7.
constexpr unsigned cell_of(unsigned place) {
  constexpr std::array kAround{-8, -7, -6, 1, 8, 7, 6, -1};
  return 24 + (kAround[place % 8] * (3 - static_cast<int>(place / 8)));
}

constexpr auto kPointOf = [] {
  std::array<Action, kPoints> points{};
  for (unsigned place = 0; place < kPoints; ++place) {
    for (unsigned other = 0; other < kPoints; ++other)
      points[place] += cell_of(other) < cell_of(place) ? 1 : 0;
  }
  return points;
}();

constexpr auto kPlaceOf = [] {
  std::array<unsigned, kPoints> places{};
  for (unsigned place = 0; place < kPoints; ++place) places[kPointOf[place]] = place;
  return places;
}();

class NineMensMorris {
 public:
  struct State {
    bool operator==(const State&) const = default;
    std::uint32_t mover = 0;
    std::uint32_t other = 0;
    std::uint8_t mover_men = kMen;  // on the board and in hand
    std::uint8_t other_men = kMen;
    std::uint8_t mover_hand = kMen;
    std::uint8_t other_hand = kMen;
    std::uint16_t seat = 0;
    std::uint16_t removing = 0;  // the mover has just closed a mill
  };

  explicit NineMensMorris(Parameters& parameters) {
    info_.max_moves = parameters.integer("max_moves", 300, 1, 1'000'000);
    for (unsigned way = 0; way < 16; ++way) {
      // The upper 8 also exchange the inner and the outer ring.
      const auto source = [way](Action point) {
        const unsigned place = kPlaceOf[point];
        const unsigned ring = way < 8 ? place / 8 : 2 - (place / 8);
        const unsigned around = (way % 2 == 0 ? place : 2 - place) + (way & 6U);
        return kPointOf[(8 * ring) + (around % 8)];
      };
      add_symmetry(
          info_, kFeatures,
          [&](std::uint32_t i) {
            return i < 2 * kPoints ? i - (i % kPoints) + source(i % kPoints) : i;
          },
          [&](Action a) { return a < kPoints ? source(a) : move(source(from(a)), source(to(a))); });
    }
  }

  const GameInfo& info() const { return info_; }
  static State initial_state() { return {}; }
  static int current_player(const State& state) { return state.seat; }
  static bool is_terminal(const State& state) {
    return state.mover_men < 3 || (slides(state) && open_lines(state) == 0);
  }

  static void legal_actions(const State& state, std::vector<Action>& actions) {
    if (slides(state)) {
      for_each_bit(open_lines(state),
                   [&](unsigned line) { actions.push_back(slide(state, line)); });
    } else if (flies(state)) {
      for_each_bit(state.mover & kAll, [&](unsigned start) {
        for_each_bit(empty(state), [&](unsigned end) {
          actions.push_back(move(kPointOf[start], kPointOf[end]));
        });
      });
    } else {
      for_each_bit(targets(state), [&](unsigned place) { actions.push_back(kPointOf[place]); });
    }
    std::ranges::sort(actions);
  }

  static Action random_action(const State& state, Random& random) {
    if (slides(state)) return slide(state, random_bit(open_lines(state), random));
    if (!flies(state)) return kPointOf[random_bit(targets(state), random)];
    const Action start = kPointOf[random_bit(state.mover & kAll, random)];
    return move(start, kPointOf[random_bit(empty(state), random)]);
  }

  static void play(State& state, Action action) {
    const std::uint32_t point = bit(to(action));
    if (state.removing != 0) {
      state.other ^= point;
      --state.other_men;
    } else {
      state.mover |= point;
      if (action < kPoints) {
        --state.mover_hand;
      } else {
        state.mover ^= bit(from(action));
      }
      if ((in_mills(state.mover) & point) != 0) {
        state.removing = 1;
        return;
      }
    }
    std::swap(state.mover, state.other);
    std::swap(state.mover_men, state.other_men);
    std::swap(state.mover_hand, state.other_hand);
    state.seat ^= 1U;
    state.removing = 0;
  }

  static void returns(const State& state, std::span<double> totals) {
    award(current_player(state), is_terminal(state) ? -1 : 0, totals);
  }

  static void observe(const State& state, std::span<std::byte* const> fields) {
    std::byte* out = fields[0];
    for (const std::uint32_t men : {state.mover, state.other}) {
      for (Action point = 0; point < kPoints; ++point) *out++ = std::byte{(men & bit(point)) != 0};
    }
    for (const unsigned count :
         {state.mover_hand, state.other_hand, state.mover_men, state.other_men}) {
      for (unsigned level = 0; level < kMen; ++level) *out++ = std::byte{level < count};
    }
    *out = std::byte{state.removing != 0};
  }

  static std::string render(const State& state) {
    std::string picture =
        "7 .--------.--------.\n"
        "6 |  .-----.-----.  |\n"
        "5 |  |  .--.--.  |  |\n"
        "4 .--.--.     .--.--.\n"
        "3 |  |  .--.--.  |  |\n"
        "2 |  .-----.-----.  |\n"
        "1 .--------.--------.\n"
        "  a  b  c  d  e  f  g\n";
    const bool first = state.seat == 0;
    std::size_t at = 0;
    for (Action point = 0; point < kPoints; ++point, ++at) {
      at = picture.find('.', at);
      if ((state.mover & bit(point)) != 0) picture[at] = first ? 'X' : 'O';
      if ((state.other & bit(point)) != 0) picture[at] = first ? 'O' : 'X';
    }
    return text(picture, "in hand: X ", int{first ? state.mover_hand : state.other_hand}, ", O ",
                int{first ? state.other_hand : state.mover_hand},
                state.removing != 0 ? "; a man is to be removed" : "");
  }

  static std::string action_name(const State& state, Action action) {
    const auto name = [](Action point) {
      const unsigned cell = cell_of(kPlaceOf[point]);
      return text("abcdefg"[cell % 7], 7 - (cell / 7));
    };
    if (action >= kPoints) return name(from(action)) + '-' + name(to(action));
    return text(state.removing != 0 ? "x" : "", name(action));
  }

 private:
  static constexpr unsigned kFeatures = (2 * kPoints) + (4 * kMen) + 1;

  static Action move(Action start, Action end) { return kPoints + (kPoints * start) + end; }
  static Action from(Action action) { return (action / kPoints) - 1; }
  static Action to(Action action) { return action % kPoints; }
  static std::uint32_t bit(Action point) { return 1U << kPlaceOf[point]; }
  static std::uint32_t empty(const State& state) { return kAll & ~(state.mover | state.other); }

  static bool moves(const State& state) { return state.mover_hand == 0 && state.removing == 0; }
  static bool slides(const State& state) { return moves(state) && state.mover_men > 3; }
  static bool flies(const State& state) { return moves(state) && state.mover_men <= 3; }

  // The points whose clockwise neighbour is in the set, and those whose other neighbour is.
  static std::uint32_t before(std::uint32_t set) {
    return ((set >> 1U) & 0x7f7f7fU) | ((set << 7U) & 0x808080U);
  }
  static std::uint32_t after(std::uint32_t set) {
    return ((set << 1U) & 0xfefefeU) | ((set >> 7U) & 0x010101U);
  }

  static std::uint32_t in_mills(std::uint32_t men) {
    const std::uint32_t middles = men & before(men) & after(men) & ~kCorners;
    const std::uint32_t spokes = men & (men >> 8U) & (men >> 16U) & 0xaaU;
    return middles | before(middles) | after(middles) | (spokes * 0x010101);
  }

  // Where a man may be placed, or removed.
  static std::uint32_t targets(const State& state) {
    if (state.removing == 0) return empty(state);
    const std::uint32_t loose = state.other & ~in_mills(state.other);
    return (loose != 0 ? loose : state.other) & kAll;
  }

  // The lines that join a man of the mover's to an empty point. Line p runs clockwise from place p,
  // and line 24 + p inwards from it.
  static std::uint64_t open_lines(const State& state) {
    const std::uint32_t men = state.mover & kAll;
    const std::uint32_t free = empty(state);
    const std::uint64_t inwards = ((men & (free >> 8U)) | (free & (men >> 8U))) & ~kCorners;
    return (men & before(free)) | (free & before(men)) | (inwards << kPoints);
  }

  static Action slide(const State& state, unsigned line) {
    static constexpr auto kEnds = [] {
      std::array<std::array<unsigned, 2>, kPoints + 16> ends{};
      for (unsigned place = 0; place < kPoints; ++place) {
        ends[place] = {place, (place & ~7U) | ((place + 1) % 8)};
        if (place < 16) ends[kPoints + place] = {place, place + 8};
      }
      return ends;
    }();
    const auto& ends = kEnds[line];
    const unsigned start = (state.mover >> ends[1]) & 1U;
    return move(kPointOf[ends[start]], kPointOf[ends[1 - start]]);
  }

  GameInfo info_ = rivals_info(std::size_t{kPoints} * (kPoints + 1), {kFeatures});
};

const bool registered = register_game<NineMensMorris>("nine-mens-morris");

}  // namespace
}  // namespace quickwood
