// Everything that Gemm refuses.
#ifndef JITKERN_HELPER_OPS_GEMM_CHECKS_H_
#define JITKERN_HELPER_OPS_GEMM_CHECKS_H_

#include <cstdint>

#include "helper/ops/gemm/pack.h"
#include "jitkern/gemm.h"

namespace jitkern::internal {

// `desc`, with kNone as the activation replaced by kVIdentity.
GemmDesc CheckedDesc(GemmDesc desc);

// Also fills in n, k and the leading dimensions.
void CheckAndComplete(const GemmDesc& desc, GemmArgs& args);

WeightSource CheckedSource(const GemmDesc& desc, const float* b, int64_t ldb);
// `scales` is null if there are none.
WeightSource CheckedSource(const GemmDesc& desc, const ConstTensor& b,
                           const ConstTensor* scales);

}  // namespace jitkern::internal

#endif  // JITKERN_HELPER_OPS_GEMM_CHECKS_H_
