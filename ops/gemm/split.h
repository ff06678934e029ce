// How one call is shared among threads.
#ifndef JITKERN_OPS_GEMM_SPLIT_H_
#define JITKERN_OPS_GEMM_SPLIT_H_

#include <cstdint>

#include "jit/gemm/block.h"
#include "jitkern/gemm.h"

namespace jitkern::internal {

// Each matrix of C is a grid of parts, and each task takes a run of parts.
struct GemmSplit {
  int tasks = 1;
  int64_t part_rows = 0;
  int64_t part_columns = 0;
};

// Takes checked arguments, with a C that is not empty.
GemmSplit SplitGemm(const Geometry& geometry, const GemmArgs& args,
                    int threads);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_SPLIT_H_
