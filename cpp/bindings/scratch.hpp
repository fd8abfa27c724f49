// The memory of a game whose methods Numba has compiled.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

namespace quickwood {

// All that a compiled method allocates lives until its thread's next reset. So compiled code counts
// no references, and an error leaks nothing.
class Scratch {
 public:
  using Chunk = std::unique_ptr<char, decltype([](char* memory) { std::free(memory); })>;

  static Scratch& local() {
    constinit thread_local Scratch scratch;
    return scratch;
  }

  // Null where there is no more room, which compiled code reports as an error.
  char* allocate(std::size_t size) noexcept {
    if (std::cmp_greater_equal(size, room.end - room.next) && !grow(size)) return nullptr;
    return std::exchange(room.next, room.next + rounded(size));
  }

  void reset() {
    if (held_ > kChunkBytes) take();
    room.next = start_;
    reason = place = nullptr;
  }

  // Whether a reset would keep the next calls within the processor's nearest cache.
  bool crowded() const { return held_ > kChunkBytes || room.next - start_ > kCachedBytes; }

  std::vector<Chunk> take() {
    *this = {};
    return std::exchange(chunks(), {});
  }

  // Compiled code takes from this by itself while there is enough: see compiling/linking.py.
  struct Room {
    char* next = nullptr;
    char* end = nullptr;
  } room;
  const char* reason = nullptr;  // of a failure
  const char* place = nullptr;   // the innermost line of the game that it went through

 private:
  static constexpr std::size_t kAlignment = 32;  // what Numba asks for its arrays
  static constexpr std::ptrdiff_t kCachedBytes = 8192;
  static constexpr std::size_t kChunkBytes = std::size_t{1} << 20;
  static constexpr std::size_t kMostBytes = std::size_t{1} << 30;

  static std::size_t rounded(std::size_t size) { return (size + kAlignment - 1) & -kAlignment; }

  // Apart from the rest, since a thread_local with a destructor costs a check at each use.
  static std::vector<Chunk>& chunks() {
    thread_local std::vector<Chunk> owned;
    return owned;
  }

  [[gnu::noinline]] bool grow(std::size_t size) noexcept {
    if (size > kMostBytes || held_ + size > kMostBytes) {
      reason = "one call makes more than 1 GiB of lists and arrays";
      return false;
    }
    const std::size_t bytes = std::max(rounded(size), kChunkBytes);
    Chunk chunk(static_cast<char*>(std::aligned_alloc(kAlignment, bytes)));
    if (!chunk) return false;
    start_ = room.next = chunks().emplace_back(std::move(chunk)).get();
    room.end = start_ + bytes;
    held_ += bytes;
    return true;
  }

  char* start_ = nullptr;
  std::size_t held_ = 0;
};

}  // namespace quickwood
