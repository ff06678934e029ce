#include "ops/gemm/weight_source.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "helper/runtime/tier.h"
#include "jit/base/narrow_float.h"

namespace jitkern::internal {
namespace {

// A part of the matrix, as it is stored.
struct Lines {
  const void* data;
  int64_t count;
  int64_t size;
  int64_t ld;
};

// Drops the bits that a float lacks, and keeps in its last whether any was set.
float RoundToOdd(double value) {
  constexpr uint64_t kDropped = (uint64_t{1} << 29) - 1;
  const auto bits = std::bit_cast<uint64_t>(value);
  return static_cast<float>(std::bit_cast<double>(
      (bits | ((bits & kDropped) + kDropped)) & ~kDropped));
}

template <class T, class Convert>
void ConvertLines(const Lines& from, float* to, Convert convert) {
  for (int64_t line = 0; line < from.count; ++line, to += from.size) {
    const T* __restrict elements =
        static_cast<const T*>(from.data) + line * from.ld;
    for (int64_t i = 0; i < from.size; ++i) to[i] = convert(elements[i]);
  }
}

// Into dense floats, without the scales.
void WidenLines(const Lines& from, DType type, Reading reading, float* to) {
  const auto nearest = [](auto value) { return static_cast<float>(value); };
  switch (type) {
    case DType::kI8:
      return ConvertLines<int8_t>(from, to, nearest);
    case DType::kU8:
      return ConvertLines<uint8_t>(from, to, nearest);
    case DType::kF64:
      return reading == Reading::kForNarrowing
                 ? ConvertLines<double>(
                       from, to, [](double value) { return RoundToOdd(value); })
                 : ConvertLines<double>(from, to, nearest);
    default:
      PrecompiledTier().rows.convert(type, DType::kF32,
                                     {from.count,
                                      1,
                                      from.size,
                                      from.data,
                                      to,
                                      {from.ld, 0, 0},
                                      {from.size, 0, 0}});
  }
}

void ApplyScales(const WeightSource& b, Reading reading, int64_t depth,
                 int64_t column, float (*tile)[kPanelWidth]) {
  float scales[kPanelWidth] = {};
  std::copy_n(&b.scales[column], std::min<int64_t>(kPanelWidth, b.n - column),
              scales);
  const auto apply = [&](auto multiply) {
    for (int64_t row = 0; row < depth; ++row) {
      for (int i = 0; i < kPanelWidth; ++i) {
        tile[row][i] = multiply(tile[row][i], scales[i]);
      }
    }
  };
  if (reading == Reading::kNearest) return apply(std::multiplies<float>());
  apply([](double code, double scale) { return RoundToOdd(code * scale); });
}

int64_t IndexOf(const WeightSource& b, int64_t row, int64_t column) {
  return b.transposed ? column * b.ld + row : row * b.ld + column;
}

}  // namespace

void ReadTile(const WeightSource& b, Reading reading, IndexRange rows,
              int64_t column, float (*to)[kPanelWidth]) {
  const int64_t depth = std::min(rows.size, b.k - rows.start);
  const int64_t width = std::min<int64_t>(kPanelWidth, b.n - column);
  if (depth < rows.size || width < kPanelWidth) {
    std::memset(to, 0, rows.size * sizeof(*to));
  }
  if (depth <= 0) return;
  Lines lines = {static_cast<const char*>(b.data) +
                     IndexOf(b, rows.start, column) * ElementBytes(b.type),
                 b.transposed ? width : depth, b.transposed ? depth : width,
                 b.ld};
  float widened[WeightTile::kMaxDepth * kPanelWidth];
  if (b.type != DType::kF32) {
    WidenLines(lines, b.type, reading, widened);
    lines.data = widened;
    lines.ld = lines.size;
  }
  const MicroKernels& kernels = PrecompiledTier().gemm;
  (b.transposed ? kernels.copy_columns : kernels.copy_rows)(
      lines.data, lines.ld * kFloatBytes, depth, width, to);
  if (!b.scales.empty() && reading != Reading::kCodes) {
    ApplyScales(b, reading, depth, column, to);
  }
}

double WeightAt(const WeightSource& b, int64_t row, int64_t column) {
  const double stored = ElementAt(b.data, b.type, IndexOf(b, row, column));
  return b.scales.empty() ? stored : stored * b.scales[column];
}

}  // namespace jitkern::internal
