// Packed weights are panels of 16 columns, each [k][16] with the last one
// padded by zeros, so that a tile reads its columns from consecutive memory.
// The functions here are for dense panels, as MatMul and copies have them. A
// Gemm's are PlainPanelBytes apart.
#ifndef JITKERN_JIT_GEMM_PACKED_LAYOUT_H_
#define JITKERN_JIT_GEMM_PACKED_LAYOUT_H_

#include <cstdint>

#include "jit/base/arithmetic.h"

namespace jitkern {

constexpr int kPanelWidth = 16;

static constexpr int64_t PackedSize(int64_t n, int64_t k) {
  return RoundUp(n, kPanelWidth) * k;
}

// Where B[row][column] is, for a B of k rows.
static constexpr int64_t PackedIndex(int64_t row, int64_t column, int64_t k) {
  return (column / kPanelWidth * k + row) * kPanelWidth + column % kPanelWidth;
}

}  // namespace jitkern

#endif  // JITKERN_JIT_GEMM_PACKED_LAYOUT_H_
