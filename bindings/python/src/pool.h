// Worker threads, as an Executor.
#ifndef JITKERN_BINDINGS_PYTHON_SRC_POOL_H_
#define JITKERN_BINDINGS_PYTHON_SRC_POOL_H_

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "jitkern/executor.h"

namespace jitkern::python {

// Each thread starts on its own share of the tasks, whose data its cache may
// still hold, and then takes what is left of the others'. So a call waits for
// no worker that is asleep, or that the system refused to start.
class Pool {
 public:
  // `threads` counts the caller. The others start with the first parallel call.
  explicit Pool(int threads);
  ~Pool();

  const Executor& executor() const { return executor_; }

 private:
  static constexpr int kCacheLine = 64;

  // The tasks from end - unclaimed up to end.
  struct alignas(kCacheLine) Share {
    std::atomic<int> unclaimed = 0;
    int end = 0;
  };

  void ParallelFor(int count, const Executor::Task& task);
  void StartWorkers();
  void Serve(size_t thread);
  void RunUnclaimedTasks(size_t thread);

  const Executor executor_;
  std::mutex busy_;
  bool started_ = false;
  std::vector<std::thread> workers_;
  std::vector<Share> shares_;
  std::atomic<bool> stopping_ = false;

  alignas(kCacheLine) std::atomic<unsigned> calls_ = 0;
  // These two, and a share's end, are read only after claiming a task.
  const Executor::Task* task_ = nullptr;
  unsigned float_modes_ = 0;  // the caller's MXCSR
  alignas(kCacheLine) std::atomic<int> unfinished_ = 0;
};

}  // namespace jitkern::python

#endif  // JITKERN_BINDINGS_PYTHON_SRC_POOL_H_
