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

Status RunCall(const CallStage& call, const Frame& frame,
               const Executor& executor) {
  ConstTensor inputs[kMaxCallOperands];
  Tensor outputs[kMaxCallOperands];
  const auto view = [&frame](const PlacedTensor& placed) {
    return Tensor(frame.Address(placed.location), placed.type.dtype,
                  frame.Sizes(placed.type.shape));
  };
  std::ranges::transform(call.inputs, inputs, view);
  std::ranges::transform(call.outputs, outputs, view);
  for (const Initializer& initializer : call.initializers) {
    Initialize(initializer, {inputs, call.inputs.size()},
               outputs[initializer.output]);
  }
  return CallInParallel(call.kernel, {inputs, call.inputs.size()},
                        {outputs, call.outputs.size()}, call.attributes,
                        executor);
}

}  // namespace jitkern::graph
