// Matrix products in intrinsics, with the tiles and blocks of generated code.
#ifndef JITKERN_MORE_MATMUL_H_
#define JITKERN_MORE_MATMUL_H_

#include <cstdint>
#include <type_traits>

#include "jit/matmul_block.h"
#include "jit/matmul_blocking.h"
#include "jitkern/kernels.h"
#include "more/gemm.h"
#include "more/matmul_tile.h"
#include "more/vec.h"

namespace jitkern::more {
namespace {

template <class T>
constexpr int kStripVectors = UsualStripBytes(kVectorBytes == 64 ? Isa::kAvx512
                                                                 : Isa::kAvx2,
                                              sizeof(T)) /
                              kVectorBytes;

// Tiles of kRows while the rest can still fill a tile, and then shorter ones.
template <class T, class W, int kRows, int kVectors, bool kRagged>
void MultiplyStrip(const Walk& walk, int64_t row, int64_t column) {
  constexpr int kLeftOver = kRows > 4 ? 4 : kRows - 1;
  const int64_t m = walk.block.m;
  const auto fits = [](int64_t left_over, int64_t enough) {
    return left_over == 0 || left_over >= enough;
  };
  for (; fits(m - row - kRows, kLeftOver); row += kRows) {
    MultiplyTile<T, W, kRows, kVectors, kRagged>(walk, row, column);
  }
  if constexpr (kRows > 1) {
    if (row < m) {
      MultiplyStrip<T, W, kRows - 1, kVectors, kRagged>(walk, row, column);
    }
  }
}

// Strips of kVectors, then of half as many, and so on to a part of one.
template <class T, class W, int kRows, int kVectors>
void MultiplyStrips(const Walk& walk, int64_t column) {
  constexpr int kColumns = kVectors * kLanes<T>;
  constexpr int kFit = (kVectorRegisters - 4) / kVectors;
  constexpr int kHeight = kRows < kFit ? kRows : kFit;
  for (; column + kColumns <= walk.block.n; column += kColumns) {
    MultiplyStrip<T, W, kHeight, kVectors, false>(walk, 0, column);
  }
  if (column == walk.block.n) return;
  if constexpr (kVectors > 1) {
    MultiplyStrips<T, W, kRows, kVectors / 2>(walk, column);
  } else {
    MultiplyStrip<T, W, kHeight, 1, true>(walk, 0, column);
  }
}

// A block whose B holds W, in panels or in rows.
template <class T, class W>
void MultiplyBlock(const Block& block, bool panels, bool transpose_a) {
  constexpr int64_t kPanelRow = kPanelWidth * sizeof(W);
  constexpr int64_t kElement = sizeof(T);
  const Walk walk = {block,
                     transpose_a ? kElement : block.a_stride,
                     transpose_a ? block.a_stride : kElement,
                     panels ? block.b_stride : kPanelRow,
                     panels ? kPanelRow : block.b_stride,
                     panels};
  if (block.m == 1) return MultiplyStrips<T, W, 1, 8>(walk, 0);
  if (block.m <= kFewRows) return MultiplyStrips<T, W, kFewRows, 4>(walk, 0);
  if (kVectorRegisters == 16 && block.k < kShallowDepth && block.m % 4 == 0) {
    return MultiplyStrips<T, W, 4, kStripVectors<T>>(walk, 0);
  }
  MultiplyStrips<T, W, kTileRows, kStripVectors<T>>(walk, 0);
}

// A block whose B is in columns.
template <class T>
void MultiplyColumns(const Block& block) {
  int64_t row = 0;
  for (; block.n < 4 && row + 4 <= block.m; row += 4) {
    for (int64_t column = 0; column < block.n; ++column) {
      DotTile<T, 4, 1>(block, row, column);
    }
  }
  for (int64_t column = 0; column < block.n;) {
    const bool four = column + 4 <= block.n;
    for (int64_t i = row; i < block.m; ++i) {
      four ? DotTile<T, 1, 4>(block, i, column)
           : DotTile<T, 1, 1>(block, i, column);
    }
    column += four ? 4 : 1;
  }
}

// For float, Gemm's copy of the tiles serves, so that the library holds one.
template <class T>
void MultiplyPlain(BLayout layout, const Block& block) {
  if constexpr (std::is_same_v<T, float>) {
    JITKERN_ISA::kBlockFunctions.multiply({layout}, block);
  } else if (layout == BLayout::kColumns) {
    MultiplyColumns<T>(block);
  } else {
    MultiplyBlock<T, T>(block, layout == BLayout::kPanels, false);
  }
}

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
        LoadUpTo(line + i, count - i).Store(to + i);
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
    MultiplyPlain<T>(BLayout::kPanels, strip);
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
  MultiplyPlain<T>(BLayout::kColumns, transposed);
}

template <class T>
void MatMul(const T* a, const T* b, T* c, const matmul_attr_t* attr) {
  constexpr Caches kCaches;
  constexpr int64_t kBytes = sizeof(T);
  constexpr int64_t kStripBytes = kStripVectors<T> * kVectorBytes;
  const int64_t m = attr->m;
  const int64_t n = attr->n;
  const int64_t k = attr->k;
  if (m == 0 || n == 0) return;
  const bool packed = attr->packed_weight != nullptr;
  if (packed) b = static_cast<const T*>(attr->packed_weight);
  if (k == 0) a = b = c;  // never read, but null allows no arithmetic
  const int64_t b_row = packed ? kPanelWidth : n;
  const bool narrow = n < 4 && k >= 4 * kLanes<T> && m >= 4;
  const BLayout layout = packed ? BLayout::kPanels : BLayout::kRows;
  Block block = {a,          b,
                 c,          m,
                 n,          k,
                 k * kBytes, (packed && !narrow ? k * b_row : b_row) * kBytes,
                 n * kBytes};
  // Where all fits in L1, planning would take longer than it saves.
  if (!narrow && m <= 32 && n <= 32 && k <= 32)
    return MultiplyPlain<T>(layout, block);

  const bool copy = !packed && CopyPays(kCaches, m, k, n * kBytes, kStripBytes);
  int64_t depth = PackedDepth(kCaches, k, kStripBytes);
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
        MultiplyPlain<T>(layout, block);
      }
      done += depth;
    } while (done < k);
  }
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_MATMUL_H_
