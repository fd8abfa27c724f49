// Four numbers at a time, in the vector instructions that every 64-bit processor has.
//
// Their gain on a narrow node is less the arithmetic than the loop that they replace, whose end the
// processor cannot predict.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace quickwood {

using Floats = float __attribute__((vector_size(16)));
using Ints = std::int32_t __attribute__((vector_size(16)));
using Words = std::uint32_t __attribute__((vector_size(16)));

inline constexpr std::uint32_t kLanes = 4;

template <class Lanes>
Lanes load_lanes(const void* address) {
  Lanes lanes;
  std::memcpy(&lanes, address, sizeof(lanes));
  return lanes;
}

inline Floats larger(Floats a, Floats b) { return a > b ? a : b; }

// These two give their result in every lane.
inline Floats largest(Floats x) {
  x = larger(x, __builtin_shufflevector(x, x, 2, 3, 0, 1));
  return larger(x, __builtin_shufflevector(x, x, 1, 0, 3, 2));
}
inline Floats sum(Floats x) {
  x += __builtin_shufflevector(x, x, 2, 3, 0, 1);
  return x + __builtin_shufflevector(x, x, 1, 0, 3, 2);
}

inline Floats square_root(Floats x) {
  for (std::uint32_t i = 0; i < kLanes; ++i) x[i] = __builtin_sqrtf(x[i]);
  return x;
}
inline double square_root(double x) { return __builtin_sqrt(x); }

// e^x for x <= 0, to within float rounding, and 0 below -87. With x = n ln 2 + r, it is 2^n times
// the Taylor series of e^r.
inline Floats exponential(Floats x) {
  constexpr float kRounder = 0x1.8p23F;  // a sum with it has no fraction, and n in its low bits
  constexpr float kLn2High = 0.693359375F;
  constexpr float kLn2Low = -2.12194440e-4F;
  const Floats shifted = (x * 1.44269504F) + kRounder;
  const Floats n = shifted - kRounder;
  const Floats r = x - (n * kLn2High) - (n * kLn2Low);
  const Floats r2 = r * r;
  const Floats tail = ((1.F / 24) + (r * (1.F / 120))) + (r2 * (1.F / 720));
  const Floats series = (1 + r) + (r2 * (0.5F + (r * (1.F / 6)))) + (r2 * r2 * tail);
  const auto result =
      std::bit_cast<Floats>(std::bit_cast<Words>(series) + (std::bit_cast<Words>(shifted) << 23));
  return x < -87 ? Floats{} : result;
}

}  // namespace quickwood
