// Threads that run one task together, many times in quick succession.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "search/watch.hpp"

namespace quickwood {

class Workers {
 public:
  using Task = std::function<void(std::size_t worker)>;

  // The calling thread is worker 0. An exception in any worker halts `watch`.
  Workers(std::size_t count, Watch& watch);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { dismiss(); }

  std::size_t size() const { return errors_.size(); }
  // Returns when every worker has run `task`, and throws the first worker's exception.
  void run(const Task& task);

 private:
  void serve(std::size_t worker);
  void attempt(std::size_t worker, const Task& task);
  void announce();
  void dismiss();
  template <class Ready>
  bool await(Ready ready);

  Watch& watch_;
  const Task* task_ = nullptr;  // null dismisses the threads
  std::vector<std::exception_ptr> errors_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  alignas(128) std::atomic<std::uint64_t> round_ = 0;
  alignas(128) std::atomic<std::size_t> busy_ = 0;
};

}  // namespace quickwood
