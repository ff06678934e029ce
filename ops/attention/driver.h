// The loops around attention's micro-kernels, generated or intrinsic.
#ifndef JITKERN_OPS_ATTENTION_DRIVER_H_
#define JITKERN_OPS_ATTENTION_DRIVER_H_

#include <cstdint>

#include "jit/attention/formula.h"
#include "jit/base/index_range.h"
#include "ops/attention/kernels.h"
#include "ops/attention/plan.h"

namespace jitkern::attention {

inline int64_t Offset(const HeadStrides& strides, int64_t batch, int64_t token,
                      int64_t head) {
  return batch * strides.batch + token * strides.token + head * strides.head;
}

// What the tasks of a call share. The arguments have their defaults filled in.
struct Call {
  const internal::AttentionKernels& kernels;
  const AttentionDesc& desc;
  const AttentionArgs& args;
  const Formula& formula;
  const Scratch& scratch;
  const Plan& plan;
  float* partials;  // [batch][query][head][split]
};

// The items of a call: the tiles of each key head, split and sequence.
inline int64_t TileCount(const Call& call) {
  return call.args.batch * call.plan.splits * call.desc.kv_heads *
         call.plan.tiles;
}

// Runs some of those, in a task's own scratch.task() floats.
void RunTiles(const Call& call, IndexRange run, float* memory);

// After all the tiles, if the keys were split. The heads are counted through
// the batch.
void MergeSplits(const Call& call, IndexRange heads);

}  // namespace jitkern::attention

#endif  // JITKERN_OPS_ATTENTION_DRIVER_H_
