// What Gemm refuses in a description, at a call, and to pack.
#ifndef JITKERN_OPS_GEMM_CHECKS_H_
#define JITKERN_OPS_GEMM_CHECKS_H_

#include <cstdint>

#include "jitkern/gemm.h"
#include "ops/gemm/panels.h"
#include "ops/gemm/weight_source.h"

namespace jitkern::internal {

// `desc`, with kNone as the activation replaced by kVIdentity.
GemmDesc CheckedDesc(GemmDesc desc);
// The same for an IntegerGemm, whose weights are kU8 and compute kI8.
GemmDesc CheckedIntegerDesc(GemmDesc desc);

// Also fills in n and k.
void CheckSizes(const GemmDesc& desc, GemmArgs& args);
// Also fills in those and the leading dimensions. For an IntegerGemm, it points
// `a` at the codes and `c` at any sums; any other reads only the GemmArgs.
void CheckAndComplete(const GemmDesc& desc, const LayoutId& layout,
                      IntegerGemmArgs& args);
void CheckExperts(const GemmDesc& desc, const LayoutId& layout,
                  const GemmArgs& args, Span<Expert> experts);

inline GemmArgs WithWeightsOf(const Expert& expert, GemmArgs args) {
  args.packed = expert.packed;
  args.bias = expert.bias;
  args.gate = expert.gate;
  args.gate_bias = expert.gate_bias;
  return args;
}

// Returns the leading dimension of a B that is not packed.
int64_t CheckedB(const GemmDesc& desc, const void* b, int64_t n, int64_t k,
                 int64_t ldb);

// For packing.
void CheckFixedSizes(const char* owner, const GemmDesc& desc);

WeightSource CheckedSource(const GemmDesc& desc, const float* b, int64_t ldb);
// `scales` is null if there are none.
WeightSource CheckedSource(const GemmDesc& desc, const ConstTensor& b,
                           const ConstTensor* scales);
WeightSource CheckedIntegers(const GemmDesc& desc, const ConstTensor& b,
                             const ConstTensor& zero_points,
                             const ConstTensor& scales);

void CheckBlocks(const char* owner, const GemmDesc& desc, const void* data,
                 size_t bytes);
void CheckGroups(const GemmDesc& desc, const ConstTensor& codes,
                 const ConstTensor& scales, const ConstTensor& zero_points);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_CHECKS_H_
