// The loops around attention's micro-kernels, generated or intrinsic.
#ifndef JITKERN_OPS_ATTENTION_DRIVER_H_
#define JITKERN_OPS_ATTENTION_DRIVER_H_

#include <cstdint>

#include "jit/attention/formula.h"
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

// Runs one of plan.panels(), in a task's own scratch.task() floats. The longest
// come first.
void RunPanel(const Call& call, int64_t index, float* memory);

// After all the panels, if the keys were split.
void MergeSplits(const Call& call);

}  // namespace jitkern::attention

#endif  // JITKERN_OPS_ATTENTION_DRIVER_H_
