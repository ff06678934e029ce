#include "jitkern/executor.h"

#include <utility>

#include "jit/base/error.h"

namespace jitkern {

Executor::Executor(int threads, ParallelFor parallel_for)
    : threads_(threads), parallel_for_(std::move(parallel_for)) {
  if (threads < 1) Fail({"Executor: threads = ", threads, " is less than 1"});
  if (!parallel_for_) Fail({"Executor: parallel_for is empty"});
}

void Executor::Run(int count, const Task& task) const {
  if (count > 1 && parallel_for_) return parallel_for_(count, task);
  for (int i = 0; i < count; ++i) task(i);
}

}  // namespace jitkern
