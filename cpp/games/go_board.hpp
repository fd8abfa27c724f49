// A Go board that keeps its chains and their liberties up to date.
#pragma once

#include <array>
#include <bit>
#include <bitset>
#include <cstdint>
#include <utility>

#include "quickwood/game.hpp"

namespace quickwood::go {

// Points are numbered row by row, with a border between the rows and around them.
inline constexpr unsigned kLargest = 19;
inline constexpr unsigned kPoints = ((kLargest + 2) * (kLargest + 1)) + 1;
using Point = unsigned;
using Points = std::bitset<kPoints>;

// The stones on a board: what no move may repeat.
struct Stones {
  bool operator==(const Stones&) const = default;

  void flip(unsigned seat, Point point) {
    hash ^= Random((2 * point) + seat)();
    by_seat[seat][point].flip();
  }

  std::uint64_t hash = 0;
  std::array<Points, 2> by_seat;
};

class Board {
 public:
  explicit Board(unsigned size) : stride_(size + 1) {
    colour_.fill(kBorder);
    for (Point point = 0; point < kPoints; ++point) head_[point] = point;
    for (unsigned cell = 0; cell < size * size; ++cell)
      clear(((cell / size + 1) * stride_) + (cell % size) + 1);
  }

  // While it is empty, the points of the cells, row by row.
  std::span<const std::uint16_t> empty_points() const { return {empty_.data(), num_empty_}; }

  void swap_empty_points(unsigned i, unsigned j) {
    std::swap(empty_[i], empty_[j]);
    index_[empty_[i]] = i;
    index_[empty_[j]] = j;
  }

  // Whether the chain of the stone there has one liberty: n * sum(x^2) = sum(x)^2 only if all the
  // n numbers are equal.
  bool in_atari(Point point) const {
    const std::uint64_t sums = liberties_[head_[point]];
    const std::uint64_t sum = (sums >> kSumShift) & ((1U << (kSquareShift - kSumShift)) - 1);
    return (sums & ((1U << kSumShift) - 1)) * (sums >> kSquareShift) == sum * sum;
  }

  // Changes `stones` as a move on the empty `point` would. False if that would be suicide.
  bool foresee(unsigned seat, Point point, Stones& stones) const {
    unsigned lives = 0;
    unsigned captures = 0;  // a bit for each side
    const std::array sides = around(point);
    // Arithmetic stands in for branches, which random play would mispredict.
    for (unsigned side = 0; side < 4; ++side) {
      const unsigned colour = colour_[sides[side]];
      const unsigned atari = in_atari(sides[side]) ? 1 : 0;
      lives |= unsigned{colour == kEmpty} | (unsigned{colour == seat} & ~atari);
      captures |= (unsigned{colour == 1 - seat} & atari) << side;
    }
    if ((lives | captures) == 0) return false;
    stones.flip(seat, point);
    for (; captures != 0; captures &= captures - 1) {
      const Point victim = sides[std::countr_zero(captures)];
      if (!stones.by_seat[1 - seat][victim]) continue;  // a chain that touches two sides
      for_each_stone(victim, [&](Point stone) { stones.flip(1 - seat, stone); });
    }
    return true;
  }

  // Adds a stone, and captures nothing.
  void put(unsigned seat, Point point) {
    swap_empty_points(index_[point], --num_empty_);
    colour_[point] = seat;
    next_[point] = point;
    size_[point] = 1;
    std::uint64_t liberties = 0;
    unsigned friends = 0;
    const std::array sides = around(point);
    for (unsigned side = 0; side < 4; ++side) {
      liberties += liberty(sides[side]) * unsigned{colour_[sides[side]] == kEmpty};
      liberties_[head_[sides[side]]] -= liberty(point);
      friends |= unsigned{colour_[sides[side]] == seat} << side;
    }
    liberties_[point] = liberties;
    for (; friends != 0; friends &= friends - 1)
      join(head_[point], head_[sides[std::countr_zero(friends)]]);
  }

  void play(unsigned seat, Point point) {
    put(seat, point);
    for (const Point side : around(point)) {
      if ((liberties_[head_[side]] | (colour_[side] ^ (1 - seat))) == 0) capture(side);
    }
  }

  // Black's stones and the empty points that reach only them, less White's.
  int black_lead(const Stones& stones) const {
    int lead = static_cast<int>(stones.by_seat[0].count() - stones.by_seat[1].count());
    std::array<bool, kPoints> seen{};
    std::array<std::uint16_t, kPoints> region;
    for (const Point first : empty_points()) {
      if (std::exchange(seen[first], true)) continue;
      region[0] = first;
      int size = 1;
      unsigned reached = 0;  // a bit for each colour
      for (int i = 0; i < size; ++i) {
        for (const Point side : around(region[i])) {
          reached |= 1U << colour_[side];
          if (colour_[side] == kEmpty && !std::exchange(seen[side], true)) region[size++] = side;
        }
      }
      lead += size * (static_cast<int>(reached & 1U) - static_cast<int>((reached >> 1U) & 1U));
    }
    return lead;
  }

 private:
  static constexpr unsigned kEmpty = 2;  // the seats are the other colours
  static constexpr unsigned kBorder = 3;
  static constexpr unsigned kSumShift = 11;
  static constexpr unsigned kSquareShift = 32;

  // A chain counts an empty point once for each stone beside it. Three sums lie in one word: of 1,
  // of the points' numbers and of their squares.
  static std::uint64_t liberty(std::uint64_t point) {
    return 1 + (point << kSumShift) + ((point * point) << kSquareShift);
  }

  std::array<Point, 4> around(Point point) const {
    return {point - stride_, point - 1, point + 1, point + stride_};
  }

  template <class Visit>
  void for_each_stone(Point first, Visit visit) const {
    Point stone = first;
    do {
      visit(stone);
      stone = next_[stone];
    } while (stone != first);
  }

  void join(Point small, Point large) {
    if (small == large) return;
    if (size_[small] > size_[large]) std::swap(small, large);
    for_each_stone(small, [&](Point stone) { head_[stone] = large; });
    std::swap(next_[small], next_[large]);
    size_[large] += size_[small];
    liberties_[large] += liberties_[small];
  }

  void clear(Point point) {
    colour_[point] = kEmpty;
    head_[point] = point;
    index_[point] = num_empty_;
    empty_[num_empty_++] = point;
  }

  void capture(Point chain) {
    for_each_stone(chain, [&](Point stone) {
      clear(stone);
      for (const Point side : around(stone)) liberties_[head_[side]] += liberty(stone);
    });
  }

  unsigned stride_;
  unsigned num_empty_ = 0;
  std::array<std::uint8_t, kPoints> colour_{};
  std::array<std::uint16_t, kPoints> head_{};       // a stone's chain; any other point is its own
  std::array<std::uint16_t, kPoints> next_{};       // a chain's stones form a ring
  std::array<std::uint16_t, kPoints> size_{};       // by head
  std::array<std::uint64_t, kPoints> liberties_{};  // by head; meaningless where there is no stone
  std::array<std::uint16_t, kPoints> empty_{};
  std::array<std::uint16_t, kPoints> index_{};  // of an empty point in `empty_`
};

}  // namespace quickwood::go
