// The ways into Panels. Each takes checked arguments.
#ifndef JITKERN_OPS_GEMM_PACK_H_
#define JITKERN_OPS_GEMM_PACK_H_

#include "jitkern/gemm.h"
#include "ops/gemm/panels.h"
#include "ops/gemm/weight_source.h"

namespace jitkern::internal {

// Converts or rounds each weight. Throws Error for one that `layout` cannot
// stand for.
Panels PackMatrix(const WeightSource& source, const LayoutId& layout,
                  const Executor& executor, const PackedMemory& memory = {});

// These keep each weight's value.
Panels PackBlocks(const GemmDesc& desc, const void* blocks,
                  const Executor& executor, const PackedMemory& memory);
Panels PackGroups(const GemmDesc& desc, const ConstTensor& codes,
                  const ConstTensor& scales, const ConstTensor& zero_points,
                  const Executor& executor, const PackedMemory& memory);

// Writes what PackBlocks took.
void ReadBlocks(const Panels& panels, void* blocks);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_PACK_H_
