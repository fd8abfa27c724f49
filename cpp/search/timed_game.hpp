// Estimates the time that a search spends in a game, by timing a sample of its calls.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

#include "quickwood/game.hpp"

namespace quickwood {

class TimedGame final : public Game {
 public:
  explicit TimedGame(const Game& game) : game_(game) {}
  double seconds() const { return std::chrono::duration<double>(Clock::duration(ticks_)).count(); }

  const GameInfo& info() const override { return game_.info(); }
  bool has_chance() const override { return game_.has_chance(); }
  bool stores_states() const override { return game_.stores_states(); }
  std::size_t state_size() const override { return game_.state_size(); }
  void start(void* to) const override { game_.start(to); }
  void release(void* slot) const noexcept override { game_.release(slot); }
  bool same(const void* slot, const void* other) const override { return game_.same(slot, other); }
  std::string render(const void* slot) const override { return game_.render(slot); }

  void advance(const void* from, std::span<const Action> moves, void* to,
               Position& position) const override {
    timed([&] { game_.advance(from, moves, to, position); });
  }
  void observe(const void* slot, std::span<std::byte* const> fields) const override {
    timed([&] { game_.observe(slot, fields); });
  }
  void rollout(const void* slot, Position& position, Random& random,
               std::span<double> gain) const override {
    timed([&] { game_.rollout(slot, position, random, gain); });
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int kPeriod = 61;

  template <class Call>
  void timed(Call call) const {
    thread_local int countdown = 0;  // one for each kind of call
    if (--countdown > 0) return call();
    countdown = kPeriod;
    const auto before = Clock::now();
    const auto start = Clock::now();
    call();
    // The clock's own cost is as large as a native game's.
    ticks_ +=
        kPeriod * std::max<Clock::rep>(0, ((Clock::now() - start) - (start - before)).count());
  }

  const Game& game_;
  mutable std::atomic<Clock::rep> ticks_ = 0;
};

}  // namespace quickwood
