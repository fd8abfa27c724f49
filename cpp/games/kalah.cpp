// Kalah. An action is one of the mover's pits, counted from 0 in the direction of sowing.
//
// A last seed in the mover's store gives another turn. One in an empty pit of the mover's takes
// itself and the seeds opposite, if there are any. When either side is empty, each player stores
// what is left on their own side.
#include <array>

#include "games/bits.hpp"
#include "games/boards.hpp"

namespace quickwood {
namespace {

constexpr unsigned kMostPits = 8;
constexpr unsigned kMostSeeds = 15;  // so that all the seeds fit in a byte

class Kalah {
 public:
  struct State {
    bool operator==(const State&) const = default;
    std::uint64_t mover = 0;  // a byte for each pit
    std::uint64_t other = 0;
    std::uint16_t mover_store = 0;
    std::uint16_t other_store = 0;
    std::uint32_t seat = 0;
  };

  explicit Kalah(Parameters& parameters)
      : pits_(parameters.integer("pits", 6, 1, kMostPits)),
        seeds_(parameters.integer("seeds", 4, 1, kMostSeeds)),
        levels_((pits_ * seeds_) + 1),
        info_(rivals_info(pits_, {(std::size_t{2} * pits_) + 2, levels_})) {
    add_symmetry(info_, 1, std::identity{}, std::identity{});
    for (unsigned pit = 0; pit < pits_; ++pit) {
      Sowing sowing;
      for (unsigned seeds = 1; seeds < 256; ++seeds) {
        const unsigned place = (pit + seeds) % ((2 * pits_) + 1);
        sowing.own_pit = sowing.opposite = 0;
        sowing.again = place == pits_;
        if (place < pits_) {
          sowing.mover += one_in(place);
          sowing.own_pit = 255 * one_in(place);
          sowing.opposite = 255 * one_in(pits_ - 1 - place);
        } else if (place > pits_) {
          sowing.other += one_in(place - pits_ - 1);
        } else {
          ++sowing.store;
        }
        sowings_[(kMostPits * seeds) + pit] = sowing;
      }
    }
  }

  const GameInfo& info() const { return info_; }
  static int current_player(const State& state) { return static_cast<int>(state.seat); }
  static bool is_terminal(const State& state) { return state.mover == 0; }

  State initial_state() const {
    const std::uint64_t side = seeds_ * (kEachByte >> (8 * (kMostPits - pits_)));
    return {side, side};
  }

  static void legal_actions(const State& state, std::vector<Action>& actions) {
    for_each_bit(filled(state.mover), [&](unsigned place) { actions.push_back(place / 8); });
  }

  static Action random_action(const State& state, Random& random) {
    const std::uint64_t pits = filled(state.mover);
    const std::uint64_t packed = (pits * 0x0102'0408'1020'4080) >> 56U;  // a bit for each pit
    return kBitPlaces[packed][random.below(total(pits))];
  }

  // Masks stand in for branches, which random play would often mispredict.
  void play(State& state, Action pit) const {
    const unsigned seeds = in_pit(state.mover, pit);
    const Sowing& sowing = sowings_[(kMostPits * seeds) + pit];
    std::uint64_t mover = state.mover - (seeds * one_in(pit)) + sowing.mover;
    std::uint64_t other = state.other + sowing.other;
    const std::uint64_t last = mover & sowing.own_pit;
    const std::uint64_t opposite = other & sowing.opposite;
    const std::uint64_t captures = all_if((last & ~kEachByte) == 0) & all_if(opposite != 0);
    mover -= last & captures;
    other -= opposite & captures;
    unsigned store = state.mover_store + sowing.store + total((last + opposite) & captures);
    unsigned other_store = state.other_store;
    if (mover == 0 || other == 0) [[unlikely]] {
      store += total(std::exchange(mover, 0));
      other_store += total(std::exchange(other, 0));
    }
    const std::uint64_t passes = all_if(!sowing.again);
    const std::uint64_t sides = (mover ^ other) & passes;
    const std::uint64_t stores = (store ^ other_store) & passes;
    state = {mover ^ sides, other ^ sides, static_cast<std::uint16_t>(store ^ stores),
             static_cast<std::uint16_t>(other_store ^ stores),
             static_cast<std::uint32_t>(state.seat ^ (passes & 1U))};
  }

  static void returns(const State& state, std::span<double> totals) {
    const int lead = state.mover_store - state.other_store;
    award(current_player(state), is_terminal(state) ? lead : 0, totals);
  }

  // Stops once a store holds more than half of the seeds, since the rest changes no result.
  void random_returns(State state, Random& random, std::span<double> totals) const {
    while (!is_terminal(state) && std::max(state.mover_store, state.other_store) < levels_)
      play(state, random_action(state, random));
    award(current_player(state), state.mover_store - state.other_store, totals);
  }

  // A row has a 1 for each seed, and its last cell takes all that are left.
  void observe(const State& state, std::span<std::byte* const> fields) const {
    std::byte* row = fields[0];
    std::fill_n(row, info_.observation[0].bytes, std::byte{0});
    for (const auto& [side, store] :
         {std::pair(state.mover, state.mover_store), std::pair(state.other, state.other_store)}) {
      for (unsigned pit = 0; pit <= pits_; ++pit, row += levels_) {
        const unsigned seeds = pit < pits_ ? in_pit(side, pit) : store;
        const unsigned ones = std::min(seeds, levels_ - 1);
        std::fill_n(row, ones, std::byte{1});
        row[levels_ - 1] = static_cast<std::byte>(seeds - ones);
      }
    }
  }

  // Seat 0 has the lower row and the store on the right.
  std::string render(const State& state) const {
    const bool first = state.seat == 0;
    std::array<std::string, 4> lines;
    for (unsigned pit = 0; pit < pits_; ++pit) {
      lines[0] += padded({letter(false, pits_ - 1 - pit)}, 4);
      lines[1] += cell(in_pit(first ? state.other : state.mover, pits_ - 1 - pit));
      lines[2] += cell(in_pit(first ? state.mover : state.other, pit));
      lines[3] += padded({letter(true, pit)}, 4);
    }
    const std::string margin(4, ' ');
    return text(margin, lines[0], '\n', margin, lines[1], '\n',
                cell(first ? state.other_store : state.mover_store), padded("", lines[1].size()),
                cell(first ? state.mover_store : state.other_store), '\n', margin, lines[2], '\n',
                margin, lines[3]);
  }

  static std::string action_name(const State& state, Action pit) {
    return {letter(state.seat == 0, pit)};
  }

 private:
  // What sowing so many seeds from some pit adds.
  struct Sowing {
    std::uint64_t mover = 0;
    std::uint64_t other = 0;
    std::uint64_t own_pit = 0;   // the last seed's byte, if that is in a pit of the mover's
    std::uint64_t opposite = 0;  // and the byte across from it
    std::uint32_t store = 0;
    bool again = false;
  };

  static std::uint64_t all_if(bool holds) { return 0 - static_cast<std::uint64_t>(holds); }
  static std::uint64_t one_in(unsigned pit) { return std::uint64_t{1} << (8 * pit); }
  static unsigned in_pit(std::uint64_t side, unsigned pit) { return (side >> (8 * pit)) & 255U; }
  static unsigned total(std::uint64_t side) { return (side * kEachByte) >> 56U; }
  // A 1 in each pit that has seeds.
  static std::uint64_t filled(std::uint64_t side) {
    constexpr std::uint64_t kLow = 0x7f * kEachByte;
    return ((((side & kLow) + kLow) | side) >> 7U) & kEachByte;
  }
  static char letter(bool first, unsigned pit) {
    return static_cast<char>((first ? 'A' : 'a') + pit);
  }
  static std::string cell(unsigned seeds) { return padded(std::to_string(seeds), 4); }

  std::uint32_t pits_;
  std::uint32_t seeds_;
  std::uint32_t levels_;  // as many as the seeds that win
  GameInfo info_;
  std::vector<Sowing> sowings_ = std::vector<Sowing>(std::size_t{256} * kMostPits);
};

const bool registered = register_game<Kalah>("kalah");

}  // namespace
}  // namespace quickwood
