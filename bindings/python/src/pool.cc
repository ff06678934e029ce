#include "pool.h"

#include <xmmintrin.h>

#include <cstdint>
#include <exception>
#include <functional>

namespace jitkern::python {
namespace {

// Spins for a few milliseconds first, since waking a thread is slow.
template <class T>
T AwaitChange(const std::atomic<T>& variable, T old) {
  constexpr int kSpins = 100'000;
  for (int i = 0; i < kSpins; ++i) {
    if (const T value = variable; value != old) return value;
    _mm_pause();
  }
  variable.wait(old);
  return variable;
}

}  // namespace

Pool::Pool(int threads)
    : executor_(threads, std::bind_front(&Pool::ParallelFor, this)),
      shares_(threads) {}

Pool::~Pool() {
  stopping_ = true;
  ++calls_;
  calls_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void Pool::ParallelFor(int count, const Executor::Task& task) {
  // A caller who finds the pool busy does its own work, rather than wait.
  const std::unique_lock lock(busy_, std::try_to_lock);
  if (!lock) return Executor().Run(count, task);
  if (!started_) StartWorkers();

  task_ = &task;
  float_modes_ = _mm_getcsr();
  unfinished_.store(count, std::memory_order_relaxed);
  const int64_t threads = std::ssize(shares_);
  int start = 0;
  for (int64_t thread = 0; thread < threads; ++thread) {
    Share& share = shares_[thread];
    share.end =
        static_cast<int>((count * (thread + 1) + threads - 1) / threads);
    share.unclaimed.store(share.end - start, std::memory_order_release);
    start = share.end;
  }
  ++calls_;
  calls_.notify_all();

  RunUnclaimedTasks(0);
  for (int left = unfinished_; left > 0;) left = AwaitChange(unfinished_, left);
}

void Pool::StartWorkers() {
  started_ = true;
  try {
    for (size_t thread = 1; thread < shares_.size(); ++thread) {
      workers_.emplace_back(&Pool::Serve, this, thread);
    }
  } catch (const std::exception&) {
    // The threads that there are take the shares of the others.
  }
}

void Pool::Serve(size_t thread) {
  for (unsigned seen = 0; !stopping_;) {
    seen = AwaitChange(calls_, seen);
    RunUnclaimedTasks(thread);
  }
}

void Pool::RunUnclaimedTasks(size_t thread) {
  int finished = 0;
  for (size_t i = 0; i < shares_.size(); ++i) {
    Share& share = shares_[(thread + i) % shares_.size()];
    for (int left = share.unclaimed; left > 0; left = share.unclaimed) {
      if (!share.unclaimed.compare_exchange_weak(left, left - 1)) continue;
      if (thread != 0) _mm_setcsr(float_modes_);
      (*task_)(share.end - left);
      ++finished;
    }
  }
  if (finished > 0 && (unfinished_ -= finished) == 0) unfinished_.notify_one();
}

}  // namespace jitkern::python
