// The package's thread pool, and Python's global interpreter lock.
#ifndef JITKERN_BINDINGS_PYTHON_SRC_THREADS_H_
#define JITKERN_BINDINGS_PYTHON_SRC_THREADS_H_

#include <cstdint>
#include <functional>

#include "jitkern/executor.h"

namespace jitkern::python {

// These need the GIL. Threads start when work first needs them.
void SetThreads(int64_t count);
int GetThreads();

using Work = std::function<void(const Executor&)>;

// Runs `work`, which must not touch Python, with the pool and without the GIL.
void RunReleased(const Work& work);

// The same, unless `work` touches so few elements that letting go of the GIL
// would cost more than it gains.
template <class Callable>
void RunWork(double elements, const Callable& work) {
  constexpr int kMostWithGil = 4096;
  if (elements > kMostWithGil) {
    RunReleased(std::cref(work));
  } else {
    work(Executor());
  }
}

}  // namespace jitkern::python

#endif  // JITKERN_BINDINGS_PYTHON_SRC_THREADS_H_
