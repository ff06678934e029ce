// The caller's optional workspace, shared out among tasks.
#ifndef JITKERN_OPS_WORKSPACE_H_
#define JITKERN_OPS_WORKSPACE_H_

#include <algorithm>
#include <cstddef>
#include <memory>

#include "jit/base/arithmetic.h"
#include "jit/base/error.h"
#include "jit/target/target.h"

namespace jitkern::internal {

class Workspace {
 public:
  // With room to align it.
  static size_t Bytes(size_t shared_floats, size_t task_floats, int tasks) {
    return (Lines(shared_floats) + tasks * Lines(task_floats)) * sizeof(float) +
           kCacheLineBytes;
  }

  // Allocates if `memory` is null. Throws Error unless one task fits.
  Workspace(const char* owner, void* memory, size_t bytes, size_t shared_floats,
            size_t task_floats, int tasks)
      : shared_floats_(Lines(shared_floats)),
        task_floats_(Lines(task_floats)),
        tasks_(tasks) {
    if (memory == nullptr) {
      bytes = Bytes(shared_floats, task_floats, tasks);
      owned_.reset(new std::byte[bytes]);
      memory = owned_.get();
    } else if (bytes < Bytes(shared_floats, task_floats, 1)) {
      Fail({owner, ": workspace_bytes = ", bytes, " is less than the ",
            Bytes(shared_floats, task_floats, 1), " that this call needs"});
    }
    while (bytes < Bytes(shared_floats, task_floats, tasks_)) --tasks_;
    shared_ =
        static_cast<float*>(std::align(kCacheLineBytes, 0, memory, bytes));
  }

  int tasks() const { return tasks_; }  // as many as fit
  float* shared() const { return shared_; }
  float* Of(int task) const {
    return shared_ + shared_floats_ + task * task_floats_;
  }

 private:
  static size_t Lines(size_t floats) {
    return RoundUp(floats, kCacheLineBytes / sizeof(float));
  }

  const size_t shared_floats_;
  const size_t task_floats_;
  int tasks_;
  std::unique_ptr<std::byte[]> owned_;
  float* shared_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_WORKSPACE_H_
