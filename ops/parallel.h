// The one parallel loop of all operations.
//
// Work is a row of items, which depend on the sizes alone, and each of which
// gives the same bits whatever it is run with. Each task starts on an even
// share, whose data its cache may still hold, and claims that from a counter, a
// run of items at a time. Then it claims what is left of the others'. So a slow
// or absent thread holds up no more than one run, and a single thread takes all
// the items as one.
#ifndef JITKERN_OPS_PARALLEL_H_
#define JITKERN_OPS_PARALLEL_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <span>

#include "jit/base/index_range.h"
#include "jitkern/executor.h"
#include "ops/workspace.h"

namespace jitkern::internal {

struct Items {
  int64_t count;
  double cost;  // of all together, as UsefulTasks takes it
  // A shorter run would not repay what its items could have shared.
  int64_t least_run = 1;
  int64_t group = 1;       // runs end at its multiples where they can
  bool backwards = false;  // whether each share is claimed from its end
};

struct Loop {
  Items items;
  // With std::cref, it allocates nothing.
  std::function<void(IndexRange run, std::byte* scratch)> body;
};

// One call of the executor.
class ParallelRegion {
 public:
  // What the executor gets. A simulation finds the region through it.
  struct Task {
    void operator()(int task) const { region->RunTask(task); }

    ParallelRegion* region;
  };

  // Each loop starts when the one before has ended. If bodies throw, the
  // exception for the first items comes out.
  static void Run(const Executor& executor, std::span<const Loop> loops,
                  const Workspace& workspace);

  size_t loops() const { return loops_.size(); }
  // Claims the next run of a share, and runs it with the task's scratch. False
  // if none is left. The runs are the same whoever claims them.
  bool RunNext(size_t loop, int share, int task);

 private:
  ParallelRegion(std::span<const Loop> loops, const Workspace& workspace,
                 int tasks, int64_t* claimed)
      : loops_(loops),
        workspace_(workspace),
        tasks_(tasks),
        claimed_(claimed) {}

  void RunTask(int task);
  // Its size is 0 if the share is all claimed.
  IndexRange Claim(size_t loop, int share);

  const std::span<const Loop> loops_;
  const Workspace& workspace_;
  const int tasks_;
  int64_t* const claimed_;             // of each share of each loop
  std::atomic<int64_t> finished_ = 0;  // items of all loops but the last
  std::mutex error_mutex_;
  std::exception_ptr error_;
  int64_t error_item_ = INT64_MAX;
};

// Calls body(run, scratch) until all the items have run.
template <class Body>
void ParallelFor(const Executor& executor, const Items& items, const Body& body,
                 const Workspace& workspace = {}) {
  const Loop loop = {items, std::cref(body)};
  ParallelRegion::Run(executor, {&loop, 1}, workspace);
}

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_PARALLEL_H_
