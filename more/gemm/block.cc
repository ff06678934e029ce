// The blocks of a product in intrinsics, and the copies that bring B into
// panels.
#include <cstdint>

#include "jit/math/basic.h"
#include "more/exports.h"
#include "more/gemm/strips.h"

namespace jitkern::more {
namespace {

const Tiles<float>& TilesFor(DType weights) {
  switch (weights) {
    case DType::kF16:
      return kTiles<float, F16>;
    case DType::kBF16:
      return kTiles<float, BF16>;
    case DType::kI8:
      return kTiles<float, int8_t>;
    default:
      return kTiles<float, float>;
  }
}

// Applies the scales, alpha, bias and bounds. A pass of its own costs little
// beside the product, and keeps the tiles small.
[[gnu::noinline]] void Finish(const Block& block) {
  const float alpha = block.alpha != nullptr ? *block.alpha : 1;
  for (int64_t row = 0; row < block.m; ++row) {
    float* c = Offset(static_cast<float*>(block.c), row * block.c_stride);
    ForEachSpan<float>(block.n, [&](auto span) JITKERN_BODY {
      auto sum = span.Load(c);
      if (block.scales != nullptr) sum = sum * span.Load(block.scales);
      if (block.alpha != nullptr) sum = sum * alpha;
      if (block.bias != nullptr) sum = sum + span.Load(block.bias);
      if (block.bounds != nullptr)
        sum = math::Clamp(sum, block.bounds->low, block.bounds->high);
      span.Store(c, sum);
    });
  }
}

void MultiplyDoubles(const BlockKind& kind, const Block& block) {
  MultiplyBlock(kTiles<double, double>, kind, block);
}

void MultiplyFloats(const BlockKind& kind, const Block& block) {
  MultiplyBlock(TilesFor(kind.weights), kind, block);
  if (block.scales != nullptr || block.alpha != nullptr ||
      block.bias != nullptr || block.bounds != nullptr) {
    Finish(block);
  }
}

// Copies `depth` rows of `columns`, `stride` bytes apart, into panels.
template <class T>
void CopyRowsToPanels(const void* rows, int64_t stride, int64_t depth,
                      int64_t columns, void* panels) {
  const T* from = static_cast<const T*>(rows);
  T* to = static_cast<T*>(panels);
  const int64_t padded = RoundUp(columns, kPanelWidth);
  for (int64_t first = 0; first < columns; first += kPanelWidth) {
    const T* line = from + first;
    const int64_t count = columns - first;
    for (int64_t row = 0; row < depth; ++row, to += kPanelWidth) {
      // The same place in the next strip.
      __builtin_prefetch(line + padded + kPanelWidth - 1, 0, 2);
      for (int i = 0; i < kPanelWidth; i += kLanes<T>) {
        const int64_t left = count > i ? count - i : 0;
        Vec<T>::LoadFirst(line + i, left < kLanes<T> ? left : kLanes<T>)
            .Store(to + i);
      }
      line = Offset(line, stride);
    }
  }
}

// Four steps of k from eight columns. Loading the halves of a register apart
// leaves only shuffles within a half, which are the cheap ones.
JITKERN_INLINE void Transpose4x8(const float* from, int64_t stride, float* to) {
  const auto pair = [&](int column) {
    return _mm256_loadu2_m128(Offset(from, (column + 4) * stride),
                              Offset(from, column * stride));
  };
  const __m256 low01 = _mm256_unpacklo_ps(pair(0), pair(1));
  const __m256 high01 = _mm256_unpackhi_ps(pair(0), pair(1));
  const __m256 low23 = _mm256_unpacklo_ps(pair(2), pair(3));
  const __m256 high23 = _mm256_unpackhi_ps(pair(2), pair(3));
  _mm256_store_ps(to, _mm256_shuffle_ps(low01, low23, 0x44));
  _mm256_store_ps(to + kPanelWidth, _mm256_shuffle_ps(low01, low23, 0xee));
  _mm256_store_ps(to + 2 * kPanelWidth,
                  _mm256_shuffle_ps(high01, high23, 0x44));
  _mm256_store_ps(to + 3 * kPanelWidth,
                  _mm256_shuffle_ps(high01, high23, 0xee));
}

void CopyColumnsToPanels(const void* lines, int64_t stride, int64_t depth,
                         int64_t columns, void* panels) {
  const auto* from = static_cast<const float*>(lines);
  auto* to = static_cast<float*>(panels);
  for (int64_t first = 0; first < RoundUp(columns, kPanelWidth); first += 8) {
    float* panel = to + PackedIndex(0, first, depth);
    int64_t row = 0;
    for (; first + 8 <= columns && row + 4 <= depth; row += 4) {
      Transpose4x8(Offset(from, first * stride) + row, stride,
                   panel + row * kPanelWidth);
    }
    for (; row < depth; ++row) {
      float* line = panel + row * kPanelWidth;
      _mm256_store_ps(line, _mm256_setzero_ps());
      for (int64_t i = 0; i < 8 && first + i < columns; ++i) {
        line[i] = Offset(from, (first + i) * stride)[row];
      }
    }
  }
}

}  // namespace

constinit const MicroKernels JITKERN_ISA::kFloatMicroKernels = {
    kGeometry<float>, MultiplyFloats, CopyRowsToPanels<float>,
    CopyColumnsToPanels, &kQuantKernels};

// Only MatMul has doubles, and its B is never in columns.
constinit const MicroKernels JITKERN_ISA::kDoubleMicroKernels = {
    kGeometry<double>, MultiplyDoubles, CopyRowsToPanels<double>, nullptr};

}  // namespace jitkern::more
