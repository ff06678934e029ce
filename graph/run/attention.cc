#include "graph/run/attention.h"

namespace jitkern::graph {
namespace {

// The last leading axis is Attention's batch.
AttentionArgs SizesOf(const AttentionStage& stage, const Frame& frame) {
  return {.queries = frame.Size(FromEnd(stage.q.shape, 1)),
          .keys = frame.Size(FromEnd(stage.k.shape, 1)),
          .batch = frame.Size(FromEnd(stage.q.shape, 3))};
}

}  // namespace

void AttentionStage::Run(const Frame& frame, const Executor& executor) const {
  const Shape outer = Leading(frame.Sizes(out.shape), lengths ? 3 : 4);
  AttentionArgs args = SizesOf(*this, frame);
  if (lengths) args.batch = 1;
  if (const AttentionDesc& desc = engine.desc(); heads_first) {
    const int64_t head = args.queries * desc.value_size;
    args.out_strides = {desc.value_size, head, head * desc.heads};
  }
  args.workspace = frame.scratch.data();
  args.workspace_bytes = frame.scratch.size();
  for (int64_t index = 0; index < outer.elements(); ++index) {
    const auto address = [&](const Placed& value) {
      return frame.Address<float>(value,
                                  frame.OffsetOf(value, outer.rank(), index));
    };
    const auto input = [&](const Placed& value, HeadStrides& strides) {
      const Shape own = frame.Sizes(value.strides);
      strides = {FromEnd(own, 1), FromEnd(own, 2),
                 own.rank() > 3 ? FromEnd(own, 3) : 0};
      return address(value);
    };
    if (lengths) args.keys = frame.Address<int64_t>(*lengths)[index];
    args.q = input(q, args.q_strides);
    args.k = input(k, args.k_strides);
    args.v = input(v, args.v_strides);
    if (mask) args.mask = input(*mask, args.mask_strides);
    args.out = address(out);
    attention::Formula formula = {softmax};
    if (keep) formula.keep = input(*keep, formula.keep_strides);
    engine.Run(args, executor, formula);
  }
}

internal::WorkspaceNeeds AttentionStage::Needs(const Frame& frame) const {
  return engine.Needs(SizesOf(*this, frame));
}

}  // namespace jitkern::graph
