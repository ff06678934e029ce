#include "graph/run/workspace.h"

#include <algorithm>
#include <bit>

#include "jit/base/arithmetic.h"
#include "jit/base/error.h"

namespace jitkern::graph {
namespace {

constexpr size_t kMaxBytes = INT64_MAX / 4;

bool IsUsed(const WorkspaceBuffer& buffer, const Frame& frame) {
  return !buffer.in_place_only || frame.in_place;
}

size_t TableBytes(const Plan& plan, const Frame& frame) {
  const auto is_used = [&frame](const WorkspaceBuffer& buffer) {
    return IsUsed(buffer, frame);
  };
  if (std::ranges::none_of(plan.buffers, is_used)) return 0;
  return RoundUp(plan.buffers.size() * sizeof(void*), kWorkspaceAlignment);
}

size_t BufferBytes(const WorkspaceBuffer& buffer, const Frame& frame) {
  if (!IsUsed(buffer, frame)) return 0;
  size_t largest = 0;
  for (const auto& [dtype, symbols] : buffer.types) {
    const Shape shape = frame.Sizes(symbols);
    const int64_t elements = shape.elements();
    if (elements < 0 || elements > INT64_MAX / 16) {
      Fail("a value of shape ", to_string(shape),
           " makes the workspace too large");
    }
    largest = std::max<size_t>(largest, elements * ElementBytes(dtype));
  }
  return RoundUp(largest, kWorkspaceAlignment);
}

size_t ScratchBytes(const Stage& stage, const Frame& frame, int threads,
                    size_t extra_scratch) {
  if (!stage.kernel || !stage.kernel->needs_scratch()) return 0;
  const auto [bytes, max_tasks] = stage.kernel->ScratchFor(frame);
  // An epilogue with scratch runs on one thread.
  if (bytes == 0 || stage.matmul) return bytes;
  const size_t wanted = std::max<size_t>(threads, extra_scratch / bytes);
  return bytes * std::min<size_t>({wanted, static_cast<size_t>(max_tasks),
                                   kMaxBytes / bytes});
}

}  // namespace

size_t WorkspaceBytes(const Plan& plan, const Frame& frame, int threads,
                      size_t extra_scratch) {
  size_t bytes = 0;
  for (const Stage& stage : plan.stages) {
    bytes = std::max(bytes, ScratchBytes(stage, frame, threads, extra_scratch));
  }
  bytes += TableBytes(plan, frame);
  for (const WorkspaceBuffer& buffer : plan.buffers) {
    if (bytes > kMaxBytes) Fail("the values make the workspace too large");
    bytes += BufferBytes(buffer, frame);
  }
  return bytes == 0 ? 0 : bytes + kWorkspaceAlignment;
}

void AssignWorkspace(const Plan& plan, std::span<std::byte> workspace,
                     Frame& frame) {
  // The same bytes are left at any address, and so the same number of tasks.
  const auto address = std::bit_cast<uintptr_t>(workspace.data());
  workspace = workspace.subspan(RoundUp(address, kWorkspaceAlignment) - address,
                                workspace.size() - kWorkspaceAlignment);
  if (const size_t table_bytes = TableBytes(plan, frame); table_bytes > 0) {
    frame.buffers = reinterpret_cast<void**>(workspace.data());
    workspace = workspace.subspan(table_bytes);
    for (size_t i = 0; i < plan.buffers.size(); ++i) {
      frame.buffers[i] = workspace.data();
      workspace = workspace.subspan(BufferBytes(plan.buffers[i], frame));
    }
  }
  frame.scratch = workspace;
}

}  // namespace jitkern::graph
