#include "graph/run/workspace.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "jit/base/arithmetic.h"
#include "jit/base/error.h"

namespace jitkern::graph {

constexpr size_t kAlignment = 64;

size_t LayOut(const Plan& plan, Frame& frame, void* memory) {
  if (plan.scratch_bytes == 0 &&
      std::ranges::all_of(plan.buffers,
                          [&frame](const WorkspaceBuffer& buffer) {
                            return buffer.in_place_only && !frame.in_place;
                          })) {
    return 0;
  }
  const auto start = RoundUp(std::bit_cast<uintptr_t>(memory), kAlignment);
  size_t used = 0;
  const auto take = [&](size_t bytes) {
    return std::bit_cast<void*>(
        start + std::exchange(used, RoundUp(used + bytes, kAlignment)));
  };
  frame.buffers =
      static_cast<void**>(take(plan.buffers.size() * sizeof(void*)));
  frame.scratch = take(plan.scratch_bytes);
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    if (plan.buffers[i].in_place_only && !frame.in_place) continue;
    int64_t largest = 0;
    for (const auto& [dtype, symbols] : plan.buffers[i].types) {
      const Shape shape = frame.Sizes(symbols);
      const int64_t elements = shape.elements();
      if (elements < 0 || elements > INT64_MAX / 16 || used > INT64_MAX / 4) {
        Fail("a value of shape ", to_string(shape),
             " makes the workspace too large");
      }
      largest = std::max(largest, elements * ElementBytes(dtype));
    }
    void* const buffer = take(largest);
    if (memory != nullptr) frame.buffers[i] = buffer;
  }
  return used + kAlignment;
}

}  // namespace jitkern::graph
