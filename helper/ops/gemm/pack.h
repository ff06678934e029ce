// What PackedWeights holds, and how it is made.
#ifndef JITKERN_HELPER_OPS_GEMM_PACK_H_
#define JITKERN_HELPER_OPS_GEMM_PACK_H_

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "jitkern/gemm.h"

namespace jitkern::internal {

// B as in jit/gemm/packed_layout.h.
struct Panels {
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  int64_t n = 0;
  int64_t k = 0;
  DType type = DType::kF32;
  size_t bytes = 0;
  std::unique_ptr<void, Free> data;
  std::vector<float> scales;  // one a column, for kI8
};

// The caller's B: element (i, j) is at i * row_stride + j * column_stride.
struct WeightSource {
  const void* data;
  DType type;
  int64_t n;
  int64_t k;
  int64_t row_stride;
  int64_t column_stride;
  std::vector<float> scales = {};  // one a column, for kI8
};

// Throws Error for a weight that `type` cannot stand for.
Panels PackPanels(const WeightSource& source, DType type);

}  // namespace jitkern::internal

#endif  // JITKERN_HELPER_OPS_GEMM_PACK_H_
