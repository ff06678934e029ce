// The caller's optional workspace: a part that all tasks share, and scratch for
// each.
#ifndef JITKERN_OPS_WORKSPACE_H_
#define JITKERN_OPS_WORKSPACE_H_

#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>

#include "jit/base/arithmetic.h"
#include "jit/target/target.h"

namespace jitkern::internal {

// The most tasks that one operation is shared among.
constexpr int kMaxTasks = 256;
// Work is counted in the multiply-adds of a float product. Less than this takes
// less time than handing it to a thread does.
constexpr double kMinTaskCost = 1 << 18;

inline int UsefulTasks(double cost, int threads) {
  const int most = std::min(threads, kMaxTasks);
  return cost >= most * kMinTaskCost
             ? most
             : std::max(static_cast<int>(cost / kMinTaskCost), 1);
}

constexpr size_t WholeLines(size_t bytes) {
  return RoundUp<size_t>(bytes, kCacheLineBytes);
}

struct WorkspaceNeeds {
  // For so many threads, at any address.
  size_t Bytes(int threads) const;

  size_t shared_bytes = 0;
  size_t task_bytes = 0;
  double cost = std::numeric_limits<double>::infinity();  // limits the tasks
};

class Workspace {
 public:
  // For work that needs none.
  Workspace() = default;
  // Allocates if `memory` is null. Throws Error unless one task fits.
  Workspace(const char* owner, void* memory, size_t bytes,
            const WorkspaceNeeds& needs, int threads);

  int tasks() const { return tasks_; }  // as many as fit
  // These start at a cache line.
  std::byte* shared() const { return shared_; }
  std::byte* Of(int task) const { return first_task_ + task * task_bytes_; }

 private:
  std::unique_ptr<std::byte[]> owned_;
  std::byte* shared_ = nullptr;
  std::byte* first_task_ = nullptr;
  size_t task_bytes_ = 0;
  int tasks_ = kMaxTasks;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_WORKSPACE_H_
