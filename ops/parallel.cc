#include "ops/parallel.h"

#include <alloca.h>
#include <xmmintrin.h>

#include <algorithm>
#include <thread>

namespace jitkern::internal {
namespace {

// Runs shrink as a share does. A thread at a third of the others' speed still
// ends its first with them, and the last ones even out the rest.
int64_t RunSize(const Items& items, IndexRange share, int64_t claimed) {
  // A claim may cost a miss in the cache, and a new run some prefetching.
  constexpr double kMinRunCost = 4 * kMinTaskCost;
  const double paying =
      kMinRunCost / items.cost * static_cast<double>(items.count);
  const int64_t least =
      std::max({items.least_run, share.size / 8,
                static_cast<int64_t>(std::min<double>(paying, INT32_MAX))});
  const int64_t left = share.size - claimed;
  int64_t size = std::max(left / 3, least);
  const int64_t excess = (share.start + claimed + size) % items.group;
  if (size - excess >= least) size -= excess;
  return 2 * (left - size) < least ? left : size;
}

// From one counter to the next: a cache line, while the stack has room.
int CounterStride(int tasks) {
  return std::min<int>(kMaxTasks / tasks, kCacheLineBytes / sizeof(int64_t));
}

// The tasks that it waits for have claimed their items, and so are running.
void Await(const std::atomic<int64_t>& counter, int64_t value) {
  constexpr int kSpins = 1000;
  for (int i = 0; counter.load(std::memory_order_acquire) < value;) {
    if (i < kSpins) {
      ++i;
      _mm_pause();
    } else {
      std::this_thread::yield();
    }
  }
}

}  // namespace

void ParallelRegion::Run(const Executor& executor, std::span<const Loop> loops,
                         const Workspace& workspace) {
  const auto tasks_for = [&](const Loop& loop) {
    const int most = std::min(executor.threads(), workspace.tasks());
    return static_cast<int>(std::min<int64_t>(
        UsefulTasks(loop.items.cost, most), loop.items.count));
  };
  while (!loops.empty() && tasks_for(loops.front()) <= 1) {
    const auto& [items, body] = loops.front();
    if (items.count > 0) body({0, items.count}, workspace.Of(0));
    loops = loops.subspan(1);
  }
  if (loops.empty()) return;
  int tasks = 0;
  for (const Loop& loop : loops) tasks = std::max(tasks, tasks_for(loop));
  const size_t words = loops.size() * tasks * CounterStride(tasks);
  auto* claimed = static_cast<int64_t*>(alloca(words * sizeof(int64_t)));
  std::fill_n(claimed, words, 0);
  ParallelRegion region(loops, workspace, tasks, claimed);
  executor.Run(tasks, Task{&region});
  if (region.error_) std::rethrow_exception(region.error_);
}

void ParallelRegion::RunTask(int task) {
  int64_t earlier_items = 0;
  for (size_t loop = 0; loop < loops_.size(); ++loop) {
    Await(finished_, earlier_items);
    for (int i = 0; i < tasks_; ++i) {
      while (RunNext(loop, (task + i) % tasks_, task)) continue;
    }
    earlier_items += loops_[loop].items.count;
  }
}

bool ParallelRegion::RunNext(size_t loop, int share, int task) {
  const IndexRange run = Claim(loop, share);
  if (run.size == 0) return false;
  try {
    loops_[loop].body(run, workspace_.Of(task));
  } catch (...) {
    const std::lock_guard lock(error_mutex_);
    if (run.start < error_item_) error_ = std::current_exception();
    error_item_ = std::min(error_item_, run.start);
  }
  if (loop + 1 < loops_.size())
    finished_.fetch_add(run.size, std::memory_order_release);
  return true;
}

IndexRange ParallelRegion::Claim(size_t loop, int share) {
  const Items& items = loops_[loop].items;
  const IndexRange all = Parts({0, items.count}, tasks_, {share, 1});
  const std::atomic_ref counter(
      claimed_[(loop * tasks_ + share) * CounterStride(tasks_)]);
  for (int64_t claimed = counter.load(std::memory_order_relaxed);
       claimed < all.size;) {
    const int64_t size = RunSize(items, all, claimed);
    if (counter.compare_exchange_weak(claimed, claimed + size,
                                      std::memory_order_relaxed)) {
      return {items.backwards ? End(all) - claimed - size : all.start + claimed,
              size};
    }
  }
  return {};
}

}  // namespace jitkern::internal
