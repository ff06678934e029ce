// Matrix products in intrinsics, with the tiles and blocks of generated code.
#ifndef JITKERN_MORE_KERNELS_MATMUL_H_
#define JITKERN_MORE_KERNELS_MATMUL_H_

#include <cstdint>

#include "jit/gemm/block.h"
#include "jit/gemm/blocking.h"
#include "jitkern/kernels.h"
#include "more/gemm/micro_kernel.h"
#include "more/gemm/strips.h"
#include "more/simd/vec.h"

namespace jitkern::more {
namespace {

// Copies `depth` rows of `columns`, `stride` bytes apart, into panels.
template <class T>
void CopyRowsToPanels(const T* from, int64_t stride, int64_t depth,
                      int64_t columns, T* to) {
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

// Multiplies by a row-major B, through copies of one strip at a time.
template <class T>
[[gnu::noinline]] void MultiplyCopying(const Block& block) {
  constexpr int64_t kColumns = kStripVectors<T> * kLanes<T>;
  alignas(kCacheLineBytes) T copy[kCopyBytes / sizeof(T)];
  Block strip = block;
  strip.b = copy;
  strip.b_stride = block.k * kPanelWidth * sizeof(T);
  for (int64_t column = 0; column < block.n; column += kColumns) {
    strip.n = block.n - column < kColumns ? block.n - column : kColumns;
    strip.c = static_cast<T*>(block.c) + column;
    CopyRowsToPanels(static_cast<const T*>(block.b) + column, block.b_stride,
                     block.k, strip.n, copy);
    MultiplyBlock(kTiles<T, T>, strip, true, false);
  }
}

// Multiplies by a few columns of a row-major B, as dot products.
template <class T>
[[gnu::noinline]] void MultiplyNarrow(const Block& block) {
  alignas(kCacheLineBytes) T copy[kCopyBytes / sizeof(T)];
  const T* from = static_cast<const T*>(block.b);
  for (int64_t column = 0; column < block.n; ++column) {
    for (int64_t i = 0; i < block.k; ++i) {
      copy[column * block.k + i] = Offset(from, i * block.b_stride)[column];
    }
  }
  Block transposed = block;
  transposed.b = copy;
  transposed.b_stride = block.k * sizeof(T);
  MultiplyColumns<T>(transposed);
}

// The whole of a MatMul as one block.
template <class T>
JITKERN_INLINE Block WholeBlock(const T* a, const T* b, T* c,
                                const matmul_attr_t& attr) {
  constexpr int64_t kBytes = sizeof(T);
  const bool packed = attr.packed_weight != nullptr;
  if (packed) b = static_cast<const T*>(attr.packed_weight);
  if (attr.k == 0) a = b = c;  // never read, but null allows no arithmetic
  return {.a = a,
          .b = b,
          .c = c,
          .m = attr.m,
          .n = attr.n,
          .k = attr.k,
          .a_stride = attr.k * kBytes,
          .b_stride = packed ? attr.k * kBytes * kPanelWidth : attr.n * kBytes,
          .c_stride = attr.n * kBytes};
}

// Cuts a MatMul into blocks for the caches.
template <class T>
[[gnu::noinline]] void MultiplyInBlocks(const T* all_a, const T* all_b, T* c,
                                        const matmul_attr_t& attr) {
  constexpr Caches kCaches;
  constexpr int64_t kBytes = sizeof(T);
  constexpr int64_t kStripBytes = kStripVectors<T> * kVectorBytes;
  Block block = WholeBlock(all_a, all_b, c, attr);
  const T* a = static_cast<const T*>(block.a);
  const T* b = static_cast<const T*>(block.b);
  const int64_t m = block.m;
  const int64_t n = block.n;
  const int64_t k = block.k;
  const bool packed = attr.packed_weight != nullptr;
  const int64_t b_row = packed ? kPanelWidth : n;
  const bool narrow = n < 4 && k >= 4 * kLanes<T> && m >= 4;
  if (narrow) block.b_stride = b_row * kBytes;

  const bool copy = !packed && CopyPays(kCaches, m, k, n * kBytes, kStripBytes);
  int64_t depth = PackedDepth(kCaches, m, k, kStripBytes);
  if (narrow || copy) {
    depth = CopiedDepth(kCaches, k, narrow ? 4 * kBytes : kStripBytes);
  } else if (!packed && m <= kMostStreamingRows) {
    depth = StreamedDepth(kCaches, k, n * kBytes);
  }
  const int64_t rows =
      m <= 4 * kTileRows || narrow ? m : BlockRows(kCaches, m, depth * kBytes);
  for (int64_t row = 0; row < m; row += rows) {
    block.m = m - row < rows ? m - row : rows;
    block.c = c + row * n;
    int64_t done = 0;
    do {
      block.k = k - done < depth ? k - done : depth;
      block.a = a + row * k + done;
      block.b = b + done * b_row;
      block.resume = done;
      if (narrow) {
        MultiplyNarrow<T>(block);
      } else if (copy) {
        MultiplyCopying<T>(block);
      } else {
        MultiplyBlock(kTiles<T, T>, block, packed, false);
      }
      done += depth;
    } while (done < k);
  }
}

template <class T>
JITKERN_INLINE void Product(const T* a, const T* b, T* c,
                            const matmul_attr_t& attr) {
  if (attr.m == 0 || attr.n == 0) return;
  // Where all fits in L1, planning would take longer than it saves.
  if (attr.m > 32 || attr.n > 32 || attr.k > 32) {
    return MultiplyInBlocks(a, b, c, attr);
  }
  const bool packed = attr.packed_weight != nullptr;
  if (attr.n <= kLanes<T>) {
    MultiplySlim<T, 4>(WholeBlock(a, b, c, attr), packed, false);
  } else {
    MultiplyBlock(kTiles<T, T>, WholeBlock(a, b, c, attr), packed, false);
  }
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_MATMUL_H_
