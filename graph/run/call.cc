#include "graph/run/call.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "graph/model/limits.h"
#include "graph/run/parallel_call.h"

namespace jitkern::graph {
namespace {

void Initialize(const Initializer& initializer, std::span<ConstTensor> inputs,
                const Tensor& output) {
  const size_t bytes = output.size() * ElementBytes(output.dtype());
  if (bytes == 0) return;
  // An output that is also an input has its values, and the kernel needs them.
  const auto is_output = [&output](const ConstTensor& input) {
    return input.data() == output.data() && input.size() > 0;
  };
  if (std::ranges::any_of(inputs, is_output)) return;
  if (initializer.input == kNowhere) {
    std::memset(output.data(), 0, bytes);
  } else {
    std::memcpy(output.data(), inputs[initializer.input].data(), bytes);
    inputs[initializer.input] = output;
  }
}

}  // namespace

void CallStage::Run(const Frame& frame, const Executor& executor) const {
  ConstTensor sources[kMaxCallOperands];
  Tensor targets[kMaxCallOperands];
  const auto view = [&frame](const Placed& placed) {
    return Tensor(frame.Address(placed), placed.dtype,
                  frame.Sizes(placed.shape));
  };
  std::ranges::transform(inputs, sources, view);
  std::ranges::transform(outputs, targets, view);
  for (const Initializer& initializer : initializers) {
    Initialize(initializer, {sources, inputs.size()},
               targets[initializer.output]);
  }
  CallInParallel(kernel, {sources, inputs.size()}, {targets, outputs.size()},
                 attributes, executor);
}

}  // namespace jitkern::graph
