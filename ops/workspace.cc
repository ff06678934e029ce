#include "ops/workspace.h"

#include <cstdint>

#include "jit/base/error.h"

namespace jitkern::internal {

size_t WorkspaceNeeds::Bytes(int threads) const {
  if (shared_bytes == 0 && task_bytes == 0) return 0;
  // Fewer tasks keep the sum from overflowing.
  constexpr size_t kHugeBytes = INT64_MAX / 4 / kMaxTasks;
  const int tasks = task_bytes > kHugeBytes ? 1 : UsefulTasks(cost, threads);
  return WholeLines(shared_bytes) + tasks * WholeLines(task_bytes) +
         kCacheLineBytes;
}

Workspace::Workspace(const char* owner, void* memory, size_t bytes,
                     const WorkspaceNeeds& needs, int threads)
    : task_bytes_(WholeLines(needs.task_bytes)) {
  const size_t least = needs.Bytes(1);
  if (least == 0) return;
  if (memory == nullptr) {
    bytes = needs.Bytes(threads);
    owned_.reset(new std::byte[bytes]);
    memory = owned_.get();
  } else if (bytes < least) {
    Fail({owner, ": workspace_bytes = ", bytes, " is less than the ", least,
          " that this call needs"});
  }
  if (task_bytes_ > 0) {
    tasks_ = static_cast<int>(
        std::min<size_t>(1 + (bytes - least) / task_bytes_, kMaxTasks));
  }
  shared_ =
      static_cast<std::byte*>(std::align(kCacheLineBytes, 0, memory, bytes));
  first_task_ = shared_ + WholeLines(needs.shared_bytes);
}

}  // namespace jitkern::internal
