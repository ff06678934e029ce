#ifndef JITKERN_TESTS_OPS_THREADS_REAL_THREADS_H_
#define JITKERN_TESTS_OPS_THREADS_REAL_THREADS_H_

#include <atomic>
#include <thread>
#include <vector>

#include "ops/parallel.h"

namespace jitkern::test {

// Starts a thread for each task, and counts the regions. With an even start,
// each runs some items before any runs more, so that none comes too late to
// race. That orders no memory, which would hide a race from ThreadSanitizer.
inline Executor RealThreads(int threads, bool even_start = true,
                            int* regions = nullptr) {
  return {
      threads, [=](int tasks, const Executor::Task& task) {
        if (regions != nullptr) ++*regions;
        std::atomic<int> started = 0;
        std::vector<std::jthread> workers;
        for (int i = 0; i < tasks; ++i) {
          workers.emplace_back([&, i] {
            if (even_start) {
              task.target<internal::ParallelRegion::Task>()->region->RunNext(
                  0, i, i);
              started.fetch_add(1, std::memory_order_relaxed);
              while (started.load(std::memory_order_relaxed) < tasks)
                std::this_thread::yield();
            }
            task(i);
          });
        }
      }};
}

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_OPS_THREADS_REAL_THREADS_H_
