// Tells a search's threads when to stop early.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>
#include <utility>

#include "search/root.hpp"

namespace quickwood {

class Watch {
 public:
  // `poll` is called now and then, on the constructing thread only. It may throw.
  explicit Watch(double seconds = kInfinity, std::function<bool()> poll = {})
      : deadline_(now() + seconds), poll_(std::move(poll)) {}

  bool timed() const { return deadline_ < kInfinity; }
  bool halted() const { return halted_.load(std::memory_order_relaxed); }
  void halt() { halted_.store(true, std::memory_order_relaxed); }
  Stop reason() const { return reason_; }

  bool check() {
    if (halted()) return true;
    const double time = now();
    if (time >= deadline_) halt();
    if (poll_ && std::this_thread::get_id() == owner_ && time >= next_poll_) {
      if (poll_()) {
        reason_ = Stop::stop;
        halt();
      }
      next_poll_ = now() + kPollSeconds;
    }
    return halted();
  }

 private:
  static constexpr double kPollSeconds = 0.02;

  static double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
  }

  std::atomic<bool> halted_ = false;
  double deadline_;
  std::function<bool()> poll_;
  std::thread::id owner_ = std::this_thread::get_id();
  double next_poll_ = 0;
  Stop reason_ = Stop::seconds;
};

}  // namespace quickwood
