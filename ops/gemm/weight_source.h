// The caller's matrix of weights, and how Pack reads it.
#ifndef JITKERN_OPS_GEMM_WEIGHT_SOURCE_H_
#define JITKERN_OPS_GEMM_WEIGHT_SOURCE_H_

#include <cstdint>
#include <vector>

#include "jit/gemm/driver.h"
#include "jit/gemm/packed_layout.h"
#include "jit/target/target.h"
#include "jitkern/tensor.h"

namespace jitkern::internal {

struct WeightSource {
  const void* data;
  DType type;
  int64_t n;
  int64_t k;
  bool transposed;  // stored n x k
  int64_t ld;
  // For integers, one a column.
  std::vector<float> scales = {};
  std::vector<float> zero_points = {};  // only for an IntegerGemm
};

// Some rows of one panel.
struct alignas(kCacheLineBytes) WeightTile {
  static constexpr int kMaxDepth = 128;

  float at[kMaxDepth][kPanelWidth];
};

// What a tile holds.
enum class Reading {
  kCodes,    // integers, without their scales
  kNearest,  // each weight's nearest float
  // Rounded to odd, so that rounding it again to 16 bits gives the nearest.
  kForNarrowing,
};

// Reads `rows` of the panel that starts at `column` into `to`, which is aligned
// like a tile. What lies outside the matrix is zero, and a finite weight past
// float's range is infinite.
void ReadTile(const WeightSource& b, Reading reading, IndexRange rows,
              int64_t column, float (*to)[kPanelWidth]);

// The exact weight, for messages and rare checks.
double WeightAt(const WeightSource& b, int64_t row, int64_t column);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_WEIGHT_SOURCE_H_
