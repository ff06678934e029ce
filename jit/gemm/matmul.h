#ifndef JITKERN_JIT_GEMM_MATMUL_H_
#define JITKERN_JIT_GEMM_MATMUL_H_

#include "jit/gemm/packed_layout.h"
#include "jit/gemm/planner.h"

namespace jitkern {

// What MatMul is asked for, on elements of `type`.
static constexpr GemmProblem MatMulProblem(DType type, int64_t m, int64_t n,
                                           int64_t k, bool packed) {
  const int64_t bytes = WeightBytes(type);
  return {.m = m,
          .n = n,
          .k = k,
          .a_stride = k * bytes,
          .b_stride = (packed ? kPanelWidth * k : n) * bytes,
          .b_layout = packed ? BLayout::kPanels : BLayout::kRows,
          .type = type};
}

}  // namespace jitkern

#endif  // JITKERN_JIT_GEMM_MATMUL_H_
