#include "graph/run/recurrent.h"

namespace jitkern::graph {
namespace {

RecurrentArgs SizesOf(const RecurrentStage& stage, const Frame& frame) {
  const Shape x = frame.Sizes(stage.inputs[kRecurrentX]->shape);
  return {.steps = x[0], .batch = x[1]};
}

}  // namespace

void RecurrentStage::Run(const Frame& frame, const Executor& executor) const {
  const auto data_of = [&](RecurrentInput input) {
    return inputs[input] ? frame.Address<float>(*inputs[input]) : nullptr;
  };
  const RecurrentWeights weights = packed ? *packed : Pack(data_of);
  RecurrentArgs args = SizesOf(*this, frame);
  args.weights = &weights;
  args.x = data_of(kRecurrentX);
  if (inputs[kRecurrentLengths])
    args.lengths = frame.Address<int32_t>(*inputs[kRecurrentLengths]);
  args.initial_h = data_of(kRecurrentH);
  args.initial_c = data_of(kRecurrentC);
  args.y = frame.Address<float>(outputs[0]);
  args.final_h = frame.Address<float>(outputs[1]);
  if (outputs.size() > 2) args.final_c = frame.Address<float>(outputs[2]);
  args.workspace = frame.scratch.data();
  args.workspace_bytes = frame.scratch.size();
  layer.Run(args, executor);
}

size_t RecurrentStage::ScratchBytes(const Frame& frame,
                                    const ScratchRequest& /*request*/) const {
  return layer.workspace_size(SizesOf(*this, frame));
}

}  // namespace jitkern::graph
