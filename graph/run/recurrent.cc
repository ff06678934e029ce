#include "graph/run/recurrent.h"

#include "ops/recurrent/weights.h"

namespace jitkern::graph {
namespace {

// Small weights are packed in no time, and large ones take many steps to repay
// that.
bool PackingPays(const RecurrentDesc& desc, const RecurrentArgs& args) {
  return args.steps > desc.hidden_size / 16 ||
         args.steps * args.batch > desc.hidden_size / 4;
}

RecurrentArgs SizesOf(const RecurrentStage& stage, const Frame& frame) {
  const Shape x = frame.Sizes(stage.inputs[kRecurrentX]->shape);
  return {.steps = x[0], .batch = x[1]};
}

}  // namespace

void RecurrentStage::Run(const Frame& frame, const Executor& executor) const {
  const auto data_of = [&](RecurrentInput input) {
    return inputs[input] ? frame.Address<float>(*inputs[input]) : nullptr;
  };
  RecurrentArgs args = SizesOf(*this, frame);
  RecurrentWeights own;
  if (!packed) {
    own = PackingPays(layer.desc(), args)
              ? Pack(data_of, executor)
              : internal::LendRecurrent(
                    layer.desc(), lent_gemm,
                    {data_of(kRecurrentW), data_of(kRecurrentR),
                     data_of(kRecurrentBias), data_of(kRecurrentPeepholes)});
  }
  args.weights = packed ? &*packed : &own;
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

internal::WorkspaceNeeds RecurrentStage::Needs(const Frame& frame) const {
  return {.shared_bytes = layer.workspace_size(SizesOf(*this, frame))};
}

}  // namespace jitkern::graph
