#include "threads.h"

#include <Python.h>
#include <pthread.h>
#include <pthreadpool.h>
#include <sched.h>
#include <unistd.h>

#include <memory>
#include <mutex>
#include <string>

namespace jitkern::python {
namespace {

constexpr int kMaxThreads = 1024;

class Pool {
 public:
  explicit Pool(int threads)
      : executor_(threads, std::bind_front(&Pool::ParallelFor, this)) {}
  ~Pool() { pthreadpool_destroy(workers_); }

  const Executor& executor() const { return executor_; }

 private:
  void ParallelFor(int count, const Executor::Task& task) {
    // A caller who finds the pool busy does its own work, rather than wait.
    const std::unique_lock lock(busy_, std::try_to_lock);
    if (lock && workers_ == nullptr) {
      workers_ = pthreadpool_create(executor_.threads());
    }
    pthreadpool_parallelize_1d(
        lock ? workers_ : nullptr,
        [](void* context, size_t index) {
          (*static_cast<const Executor::Task*>(context))(
              static_cast<int>(index));
        },
        const_cast<Executor::Task*>(&task), count, /*flags=*/0);
  }

  const Executor executor_;
  std::mutex busy_;
  pthreadpool_t workers_ = nullptr;
};

// Guarded by the GIL, and never destroyed: daemon threads may outlive main.
int threads = 0;  // until first use
std::shared_ptr<Pool>* current = nullptr;

// A child has none of the workers, so it can neither use nor join them.
[[gnu::constructor]] void AbandonPoolInChildren() {
  pthread_atfork(nullptr, nullptr, [] { current = nullptr; });
}

std::shared_ptr<Pool> CurrentPool() {
  if (current == nullptr) current = new std::shared_ptr<Pool>;
  if (*current == nullptr) *current = std::make_shared<Pool>(GetThreads());
  return *current;
}

class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;

  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // At exit, Python before 3.14 ends a daemon thread by unwinding its
      // stack, which would free our objects without the GIL.
      for (;;) pause();
    }
  }

 private:
  PyThreadState* const state_;
};

}  // namespace

void SetThreads(int64_t count) {
  if (count < 1 || count > kMaxThreads) {
    throw Error("the thread count must be from 1 to " +
                std::to_string(kMaxThreads) + ", not " + std::to_string(count));
  }
  if (count != threads && current != nullptr) current->reset();
  threads = static_cast<int>(count);
}

int GetThreads() {
  if (threads == 0) {
    cpu_set_t allowed;
    const bool fits = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    threads = fits ? CPU_COUNT(&allowed) : kMaxThreads;
  }
  return threads;
}

void RunReleased(const Work& work) {
  const std::shared_ptr<Pool> pool = CurrentPool();
  const ReleasedGil released;
  work(pool->executor());
}

}  // namespace jitkern::python
