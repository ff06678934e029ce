// What Gemm refuses to pack.
#ifndef JITKERN_OPS_GEMM_PACK_CHECKS_H_
#define JITKERN_OPS_GEMM_PACK_CHECKS_H_

#include <cstddef>
#include <cstdint>

#include "jitkern/gemm.h"
#include "ops/gemm/weight_source.h"

namespace jitkern::internal {

void CheckFixedSizes(const char* owner, const GemmDesc& desc);

WeightSource CheckedSource(const GemmDesc& desc, const float* b, int64_t ldb);
// `scales` is null if there are none.
WeightSource CheckedSource(const GemmDesc& desc, const ConstTensor& b,
                           const ConstTensor* scales);
WeightSource CheckedIntegers(const GemmDesc& desc, const ConstTensor& b,
                             const ConstTensor& zero_points,
                             const ConstTensor& scales);

void CheckBlocks(const GemmDesc& desc, const void* data, size_t bytes);
void CheckGroups(const GemmDesc& desc, const ConstTensor& codes,
                 const ConstTensor& scales, const ConstTensor& zero_points);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_PACK_CHECKS_H_
