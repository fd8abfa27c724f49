// Evaluations by key, in bounded memory. The oldest make way for the newest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace quickwood {

// Keys are compared whole, so a clash of hashes cannot give a wrong answer. Threads may find at
// once, while nothing inserts.
class Cache {
 public:
  explicit Cache(std::size_t bytes);

  bool enabled() const { return capacity_ > 0; }
  // Empty if the key is not there. The view lasts until the next insert.
  std::string_view find(std::size_t hash, std::string_view key) const;
  void insert(std::size_t hash, std::string_view key, std::string_view value);
  void prefetch(std::size_t hash) const { __builtin_prefetch(&index_[place_of(hash, 0)]); }
  void clear();

 private:
  struct Header {
    std::uint32_t key_bytes;
    std::uint32_t value_bytes;
  };
  struct Entry {
    std::size_t hash = 0;
    std::uint64_t position = 0;
  };
  static constexpr std::size_t kWays = 4;
  static constexpr std::size_t kProbes = 3 * kWays;  // a full bucket spills into the next two

  std::size_t place_of(std::size_t hash, std::size_t probe) const {
    return ((hash * kWays) + probe) & (index_.size() - 1);
  }
  bool is_live(const Entry& entry) const { return entry.position + capacity_ >= end_; }
  void link(const Entry& entry);

  std::size_t capacity_;
  std::size_t max_entries_;
  std::unique_ptr<char[]> ring_;  // records: a header, the key, the value
  std::uint64_t end_ = 0;         // positions count every byte ever written, from one lap in
  std::size_t inserted_ = 0;
  std::vector<Entry> index_;  // buckets of kWays; it doubles up to `max_entries_`
};

}  // namespace quickwood
