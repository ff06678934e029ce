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
  if (plan.choices == 0 && std::ranges::none_of(plan.buffers, is_used))
    return 0;
  return RoundUp(
      plan.buffers.size() * sizeof(void*) + plan.choices * sizeof(int),
      kWorkspaceAlignment);
}

size_t BufferBytes(const WorkspaceBuffer& buffer, const Frame& frame) {
  if (!IsUsed(buffer, frame)) return 0;
  size_t largest = 0;
  for (const auto& [dtype, symbols] : buffer.types) {
    const Shape shape = frame.Sizes(symbols);
    const int64_t elements = shape.elements();
    if (elements < 0 || elements > INT64_MAX / 16) {
      Fail({"a value of shape ", to_string(shape),
            " makes the workspace too large"});
    }
    largest = std::max<size_t>(largest, elements * ElementBytes(dtype));
  }
  return RoundUp(largest, kWorkspaceAlignment);
}

}  // namespace

size_t WorkspaceBytes(const Plan& plan, const Frame& frame, int threads,
                      size_t extra_bytes) {
  size_t bytes = 0;
  for (const Step& step : plan.steps) {
    const internal::WorkspaceNeeds needs = step.stage->Needs(frame);
    const int fitting = needs.task_bytes > 0
                            ? static_cast<int>(extra_bytes / needs.task_bytes)
                            : 1;
    bytes = std::max(bytes, needs.Bytes(std::max(threads, fitting)));
  }
  bytes += TableBytes(plan, frame);
  for (const WorkspaceBuffer& buffer : plan.buffers) {
    if (bytes > kMaxBytes) Fail({"the values make the workspace too large"});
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
    frame.choices = reinterpret_cast<int*>(frame.buffers + plan.buffers.size());
    std::fill_n(frame.choices, plan.choices, kNowhere);
    workspace = workspace.subspan(table_bytes);
    for (size_t i = 0; i < plan.buffers.size(); ++i) {
      frame.buffers[i] = workspace.data();
      workspace = workspace.subspan(BufferBytes(plan.buffers[i], frame));
    }
  }
  frame.scratch = workspace;
}

}  // namespace jitkern::graph
