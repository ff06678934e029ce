// Gemm's blocks in plain loops.
#include <cmath>
#include <cstdint>

#include "jit/base/narrow_float.h"
#include "jit/gemm/packed_layout.h"
#include "refer/exports.h"
#include "refer/scalar.h"

namespace jitkern::refer {
namespace {

// Element `index` of line `line` of a matrix.
float At(const void* matrix, int64_t stride, int64_t line, int64_t index,
         DType type = DType::kF32) {
  const char* start = static_cast<const char*>(matrix) + line * stride;
  return static_cast<float>(ElementAt(start, type, index));
}

float Weight(const BlockKind& kind, const Block& block, int64_t i,
             int64_t column) {
  if (kind.layout == BLayout::kRows) {
    return At(block.b, block.b_stride, i, column);
  }
  if (kind.layout == BLayout::kColumns) {
    return At(block.b, block.b_stride, column, i);
  }
  return At(block.b, block.b_stride, column / kPanelWidth,
            i * kPanelWidth + column % kPanelWidth, kind.weights);
}

float Sum(const BlockKind& kind, const Block& block, int64_t row,
          int64_t column, double sum) {
  for (int64_t i = 0; i < block.k; ++i) {
    const float a = kind.transpose_a ? At(block.a, block.a_stride, i, row)
                                     : At(block.a, block.a_stride, row, i);
    const float b = Weight(kind, block, i, column);
    // Without the instruction an FMA is slow, so only those who ask get one.
    sum = block.reproducible ? std::fma(a, b, static_cast<float>(sum))
                             : sum + double{a} * b;
  }
  return static_cast<float>(sum);
}

void Multiply(const BlockKind& kind, const Block& block) {
  for (int64_t row = 0; row < block.m; ++row) {
    float* c = static_cast<float*>(block.c) + row * block.c_stride / sizeof(*c);
    for (int64_t column = 0; column < block.n; ++column) {
      float sum = Sum(kind, block, row, column, block.resume ? c[column] : 0);
      if (block.scales != nullptr) sum *= block.scales[column];
      if (block.alpha != nullptr) sum *= *block.alpha;
      if (block.bias != nullptr) sum += block.bias[column];
      c[column] = block.bounds != nullptr ? Clamp(sum, *block.bounds) : sum;
    }
  }
}

template <bool kTransposed>
void CopyToPanels(const void* from, int64_t stride, int64_t depth,
                  int64_t columns, void* panels) {
  float* to = static_cast<float*>(panels);
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t i = 0; i < depth; ++i) {
      to[PackedIndex(i, column, depth)] = kTransposed
                                              ? At(from, stride, column, i)
                                              : At(from, stride, i, column);
    }
  }
}

}  // namespace

// Plain loops have no tile, so any geometry serves.
constinit const MicroKernels kMicroKernels = {{{4, kPanelWidth}},
                                              Multiply,
                                              CopyToPanels<false>,
                                              CopyToPanels<true>,
                                              &kQuantKernels};

}  // namespace jitkern::refer
