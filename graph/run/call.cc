#include "graph/run/call.h"

#include <algorithm>

#include "graph/model/limits.h"

namespace jitkern::graph {

Status RunCall(const CallStage& call, const Frame& frame) {
  ConstTensor inputs[kMaxCallOperands];
  Tensor outputs[kMaxCallOperands];
  const auto view = [&frame](const PlacedTensor& placed) {
    return Tensor(frame.Address(placed.location), placed.type.dtype,
                  frame.Sizes(placed.type.shape));
  };
  std::ranges::transform(call.inputs, inputs, view);
  std::ranges::transform(call.outputs, outputs, view);
  return Call(call.kernel.type, call.kernel.version(),
              {inputs, call.inputs.size()}, {outputs, call.outputs.size()},
              call.attributes);
}

}  // namespace jitkern::graph
