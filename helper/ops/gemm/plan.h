// How one call is cut up: among threads, and then into blocks for the caches.
#ifndef JITKERN_HELPER_OPS_GEMM_PLAN_H_
#define JITKERN_HELPER_OPS_GEMM_PLAN_H_

#include <cstdint>

#include "jit/gemm/block.h"
#include "jit/target/target.h"
#include "jitkern/gemm.h"

namespace jitkern::internal {

constexpr int64_t kFloatBytes = sizeof(float);

// The stack for a block's sums, where C's old contents must outlast them.
constexpr int kSumsBytes = 24 << 10;

// Where the sums of a block go.
enum class Sums {
  kFinal,    // to C, and that is all
  kInC,      // to C, for an epilogue to work on in place
  kOnStack,  // aside, for an epilogue that reads C
};

// Nothing here changes a result, except `layout` and, in the reference code,
// `depth`. So those two depend on the whole product, never on a thread's part.
struct GemmPlan {
  BLayout layout;
  // If nonzero, B is first copied into that layout, so many columns at a time.
  int64_t copy_columns = 0;
  Prefetch prefetch = Prefetch::kNone;
  // The extents of a block.
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
};

// Each matrix of C is a grid of parts, and each task takes a run of parts.
struct GemmSplit {
  int tasks = 1;
  int64_t part_rows = 0;
  int64_t part_columns = 0;
};

// Both take checked arguments, with a C that is not empty.
GemmSplit SplitGemm(const Target& target, const GemmArgs& args, int threads);
GemmPlan PlanGemm(const Target& target, const GemmDesc& desc,
                  const GemmArgs& args, const GemmSplit& split, Sums sums);

}  // namespace jitkern::internal

#endif  // JITKERN_HELPER_OPS_GEMM_PLAN_H_
