// The memory of a game whose methods Numba has compiled.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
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

// Without this, the compiler looks a thread_local's address up again at each use.
template <class T>
T* opaque(T* address) {
  T* volatile hidden = address;
  return hidden;
}

// A packed state, and the memory in which compiled methods answer questions about it.
struct Place {
  // It ends the life of this thread's earlier results.
  static Place fresh(std::string_view state) {
    Scratch& scratch = *opaque(&Scratch::local());
    scratch.reset();
    return {state, scratch};
  }

  std::string_view state;
  Scratch& scratch;
};

// A packed state that outlives scratch memory. A small one takes no allocation of its own.
class Packed {
 public:
  Packed() = default;
  explicit Packed(std::string_view bytes) { assign(bytes); }

  void assign(std::string_view bytes) {
    size_ = bytes.size();
    if (size_ <= near_.size()) {
      bytes.copy(near_.data(), size_);
    } else {
      far_.assign(bytes);
    }
  }
  std::string_view view() const {
    return {size_ <= near_.size() ? near_.data() : far_.data(), size_};
  }
  std::size_t heap_bytes() const { return far_.capacity(); }

 private:
  std::array<char, 128> near_{};
  std::size_t size_ = 0;
  std::string far_;
};

}  // namespace quickwood
