// The caller's threads. The library starts none of its own.
#ifndef JITKERN_EXECUTOR_H_
#define JITKERN_EXECUTOR_H_

#include <functional>

#include "jitkern/error.h"
#include "jitkern/version.h"

namespace jitkern {

class JITKERN_API Executor {
 public:
  using Task = std::function<void(int)>;
  // Runs task(0) to task(count - 1), in any order and on any threads, and
  // returns when all have run. Tasks never throw, nor wait for one that has not
  // started.
  using ParallelFor = std::function<void(int count, const Task& task)>;

  // The calling thread alone.
  Executor() = default;
  // Throws Error if `threads` is below 1 or `parallel_for` is empty.
  Executor(int threads, ParallelFor parallel_for);

  int threads() const { return threads_; }

  // As ParallelFor. A single task runs on the calling thread.
  void Run(int count, const Task& task) const;

 private:
  int threads_ = 1;
  ParallelFor parallel_for_;
};

}  // namespace jitkern

#endif  // JITKERN_EXECUTOR_H_
