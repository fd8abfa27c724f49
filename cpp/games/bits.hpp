// Sets that are the bits of a word.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "quickwood/game.hpp"

namespace quickwood {

inline constexpr std::uint64_t kEachByte = 0x0101'0101'0101'0101;

// The places of a byte's set bits, in order.
inline constexpr auto kBitPlaces = [] {
  std::array<std::array<std::uint8_t, 8>, 256> places{};
  for (unsigned byte = 0; byte < places.size(); ++byte) {
    unsigned count = 0;
    for (std::uint8_t place = 0; place < 8; ++place) {
      if (((byte >> place) & 1U) != 0) places[byte][count++] = place;
    }
  }
  return places;
}();

// The place of one of the set bits, each as likely as any other. There must be one. It finds the
// bit's byte from running counts, since a loop's length would be mispredicted at each move.
inline unsigned random_bit(std::uint64_t bits, Random& random) {
  std::uint64_t counts = bits - ((bits >> 1U) & (0x55 * kEachByte));
  counts = (counts & (0x33 * kEachByte)) + ((counts >> 2U) & (0x33 * kEachByte));
  const std::uint64_t running = ((counts + (counts >> 4U)) & (0x0f * kEachByte)) * kEachByte;
  const std::uint64_t rank = random.below(running >> 56U);
  const std::uint64_t beyond = ~(((rank | 0x80U) * kEachByte) - running) & (0x80 * kEachByte);
  const unsigned first = std::countr_zero(beyond) - 7;
  return first + kBitPlaces[(bits >> first) & 255U][rank - (((running << 8U) >> first) & 255U)];
}

template <class Visit>
void for_each_bit(std::uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<unsigned>(std::countr_zero(bits)));
}

}  // namespace quickwood
