#include "search/workers.hpp"

#include <chrono>
#include <utility>

namespace quickwood {

using namespace std::chrono_literals;

Workers::Workers(std::size_t count, Watch& watch) : watch_(watch), errors_(count) {
  try {
    for (std::size_t worker = 1; worker < count; ++worker) {
      threads_.emplace_back([this, worker] { serve(worker); });
    }
  } catch (...) {
    dismiss();
    throw;
  }
}

void Workers::run(const Task& task) {
  if (threads_.empty()) return task(0);
  task_ = &task;
  busy_ = threads_.size();
  ++round_;
  announce();
  attempt(0, task);
  while (!await([this] { return busy_ == 0; })) attempt(0, [this](std::size_t) { watch_.check(); });
  for (std::exception_ptr& error : errors_) {
    if (error) std::rethrow_exception(std::exchange(error, nullptr));
  }
}

void Workers::serve(std::size_t worker) {
  for (std::uint64_t round = 1;; ++round) {
    while (!await([&] { return round_ == round; })) {
    }
    if (task_ == nullptr) return;
    attempt(worker, *task_);
    if (--busy_ == 0) announce();
  }
}

void Workers::attempt(std::size_t worker, const Task& task) {
  try {
    task(worker);
  } catch (...) {
    errors_[worker] = std::current_exception();
    watch_.halt();
  }
}

void Workers::announce() {
  {
    const std::scoped_lock lock(mutex_);
  }  // a thread about to sleep has seen the change, or sleeps
  changed_.notify_all();
}

void Workers::dismiss() {
  task_ = nullptr;
  ++round_;
  announce();
  for (std::thread& thread : threads_) thread.join();
}

// Waking a thread takes about as long as a round, so it spins first. It sleeps soon enough to leave
// the cores to a network.
template <class Ready>
bool Workers::await(Ready ready) {
  const auto patience = std::chrono::steady_clock::now() + 100us;
  while (!ready()) {
    if (std::chrono::steady_clock::now() < patience) continue;
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, 50ms, ready);
  }
  return true;
}

}  // namespace quickwood
