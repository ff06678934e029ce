#include "threads.h"

#include <nanobind/nanobind.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <string>

#include "pool.h"

namespace jitkern::python {
namespace {

constexpr int kMaxThreads = 1024;

// Guarded by the GIL, and never destroyed: daemon threads may outlive main.
int threads = 0;  // until first use
std::shared_ptr<Pool>* current = nullptr;

// A child has none of the workers, so it can neither use nor join them.
[[gnu::constructor]] void AbandonPoolInChildren() {
  pthread_atfork(nullptr, nullptr, [] { current = nullptr; });
}

std::shared_ptr<Pool> CurrentPool() {
  const int count = GetThreads();
  if (current == nullptr) current = new std::shared_ptr<Pool>;
  if (*current == nullptr) *current = std::make_shared<Pool>(count);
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
    const int cpus = nanobind::cast<int>(
        nanobind::module_::import_("jitkern._cpus").attr("usable_cpus")());
    // Python may have let another thread set it meanwhile.
    if (threads == 0) threads = std::min(cpus, kMaxThreads);
  }
  return threads;
}

void RunReleased(const Work& work) {
  const std::shared_ptr<Pool> pool = CurrentPool();
  const ReleasedGil released;
  work(pool->executor());
}

}  // namespace jitkern::python
