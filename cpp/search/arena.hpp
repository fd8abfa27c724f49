// One tree's memory: blocks in a single buffer, named by 32-bit offsets.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <vector>

namespace quickwood {

using Offset = std::uint32_t;  // in words

// Sorts numbers into classes: one for each number below 64, then eight for each doubling.
inline constexpr std::size_t kNumClasses = 64 + (8 * 27);

inline std::size_t class_of(std::size_t number) {
  if (number < 64) return number;
  const std::size_t shift = static_cast<std::size_t>(std::bit_width(number)) - 4;
  return 32 + (8 * shift) + (number >> shift);
}

template <std::size_t Word>
class Arena {
 public:
  static constexpr std::size_t kMaxBytes = Word * 0xffff'ffffULL;

  static constexpr std::size_t kOverread = 64;  // bytes past a block that may be read

  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { std::free(data_); }

  // The size of the block that holds `bytes`: the smallest of a class, so that all in it are alike.
  static std::size_t rounded(std::size_t bytes) {
    const std::size_t words = bytes / Word;
    if (words < 64) return bytes;
    const std::size_t step = std::bit_floor(words) / 8;
    return Word * ((words + step - 1) & ~(step - 1));
  }

  std::byte* at(Offset offset) const { return data_ + (Word * offset); }
  Offset offset_of(const void* address) const {
    return static_cast<Offset>(
        static_cast<std::size_t>(static_cast<const std::byte*>(address) - data_) / Word);
  }
  void prefetch() const {
    __builtin_prefetch(data_ + top_ + 32);
    __builtin_prefetch(data_ + top_ + 96);
  }
  std::size_t used() const { return top_; }

  // Lets blocks of `bytes` in all be allocated. This alone moves the buffer.
  void reserve(std::size_t bytes, std::size_t limit) {
    if (top_ + bytes > capacity_) grow(top_ + bytes, limit);
  }

  Offset allocate(std::size_t bytes) {
    Offset& spare = spare_[class_of(bytes / Word)];
    const Offset offset = spare;
    if (offset != 0) {
      std::memcpy(&spare, at(offset), sizeof(Offset));
      return offset;
    }
    top_ += bytes;
    return static_cast<Offset>((top_ - bytes) / Word);
  }

  void free(Offset offset, std::size_t bytes) {
    if (bytes == 0) return;
    Offset& spare = spare_[class_of(bytes / Word)];
    std::memcpy(at(offset), &spare, sizeof(Offset));
    spare = offset;
  }

  void clear() {
    top_ = 0;
    spare_.fill(0);
  }

  // Slides the blocks still in use together, in place: mark them all, call plan(), replace each
  // offset with moved(), and finish(). It takes under 1/16 of the arena's size.
  class Compaction {
   public:
    explicit Compaction(Arena& arena)
        : arena_(arena), marks_((arena.top_ / Word / 64) + 1), before_(marks_.size()) {}

    void mark(Offset offset, std::size_t bytes) {
      for (std::size_t word = offset, end = word + (bytes / Word); word < end;) {
        const std::size_t count = std::min(end - word, 64 - (word % 64));
        marks_[word / 64] |= (~std::uint64_t{0} >> (64 - count)) << (word % 64);
        word += count;
      }
    }

    void plan() {
      for (std::size_t i = 1; i < marks_.size(); ++i) {
        before_[i] = before_[i - 1] + static_cast<Offset>(std::popcount(marks_[i - 1]));
      }
    }

    Offset moved(Offset offset) const {
      const std::uint64_t lower = (std::uint64_t{1} << (offset % 64)) - 1;
      return before_[offset / 64] + static_cast<Offset>(std::popcount(marks_[offset / 64] & lower));
    }

    void finish() {
      arena_.clear();
      for (std::size_t i = 0; i < marks_.size(); ++i) {
        for (std::uint64_t marks = marks_[i]; marks != 0;) {
          const auto first = static_cast<std::size_t>(std::countr_zero(marks));
          const std::size_t bytes =
              Word * static_cast<std::size_t>(std::countr_one(marks >> first));
          std::memmove(arena_.data_ + arena_.top_, arena_.data_ + (Word * ((64 * i) + first)),
                       bytes);
          arena_.top_ += bytes;
          marks &= marks + (std::uint64_t{1} << first);  // clears the lowest run of ones
        }
      }
    }

   private:
    Arena& arena_;
    std::vector<std::uint64_t> marks_;  // a bit for each word
    std::vector<Offset> before_;        // marked words before each group of 64
  };

 private:
  // Past the small sizes it jumps to one that allocators map from the system. Such a buffer costs
  // only the pages in use, and grows with no copy and no hole left in the heap.
  void grow(std::size_t needed, std::size_t limit) {
    constexpr std::size_t kFirst = 4 << 10;
    constexpr std::size_t kSmall = 256 << 10;
    constexpr std::size_t kMapped = 64 << 20;
    const std::size_t wanted =
        capacity_ < kSmall ? std::max(kFirst, 4 * capacity_) : std::max(kMapped, 2 * capacity_);
    const std::size_t capacity = std::max(needed, std::min(wanted, limit));
    void* data = std::realloc(data_, capacity + kOverread);
    if (data == nullptr) throw std::bad_alloc();
    data_ = static_cast<std::byte*>(data);
    capacity_ = capacity;
  }

  std::byte* data_ = nullptr;
  std::size_t top_ = 0;
  std::size_t capacity_ = 0;
  std::array<Offset, kNumClasses> spare_{};  // lists of freed blocks, by class; 0 ends one
};

}  // namespace quickwood
