#ifndef JITKERN_TESTS_SUPPORT_EXECUTORS_H_
#define JITKERN_TESTS_SUPPORT_EXECUTORS_H_

#include "jitkern/executor.h"

namespace jitkern::test {

// Runs the tasks backwards on the calling thread, and notes how many there
// were.
inline Executor Backwards(int threads, int* tasks = nullptr) {
  return {threads, [tasks](int count, const Executor::Task& task) {
            if (tasks != nullptr) *tasks = count;
            while (count > 0) task(--count);
          }};
}

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_SUPPORT_EXECUTORS_H_
