// Covers a Block with tiles.
#ifndef JITKERN_MORE_GEMM_STRIPS_H_
#define JITKERN_MORE_GEMM_STRIPS_H_

#include <cstdint>

#include "jit/gemm/block.h"
#include "more/gemm/micro_kernel.h"
#include "more/simd/vec.h"

namespace jitkern::more {
namespace {

// The width of the usual tile: whole panels, and most of the registers.
template <class T>
constexpr int kStripVectors = kVectorBytes == 64 ? 4 : kPanelWidth / kLanes<T>;

template <class T>
constexpr Geometry kGeometry = {
    {WidestTile(kTileRows) < kStripVectors<T> ? kTileRows / 2 : kTileRows,
     kStripVectors<T>* kLanes<T>}};

// A tile whose last vector has only `count` columns in C. That vector goes by
// way of a spare one, whose lanes are shifted as B's are.
template <class T>
JITKERN_INLINE void MultiplyRagged(Tile<T> tile, const Strip& strip, const T* a,
                                   const void* b, T* c, T* last, int64_t rows,
                                   int count) {
  using V = Vec<T>;
  alignas(kVectorBytes) T spare[kTileRows][V::kSize];
  const int64_t stride = strip.c_across;
  for (int64_t i = 0; strip.resume && i < rows; ++i) {
    V::LoadFirst(Offset(last, i * stride), count)
        .Rotated(V::kSize - strip.shift)
        .Store(spare[i]);
  }
  tile(strip, a, b, c, spare[0]);
  for (int64_t i = 0; i < rows; ++i) {
    V::Load(spare[i])
        .Rotated(strip.shift)
        .StoreFirst(Offset(last, i * stride), count);
  }
}

// The strips of `vectors` from `column` to `end`. If there are several, each is
// whole panels wide, and none passes the end of the block.
template <class T>
JITKERN_INLINE void MultiplyStrips(const Tiles<T>& tiles, const Block& block,
                                   bool panels, bool transpose_a,
                                   int64_t column, int64_t end, int vectors) {
  const int64_t excess = end - block.n;
  const bool ragged = excess > 0;
  const Strip strip = {.depth = block.k,
                       .a = StridesOfA<T>(block, transpose_a),
                       .b = StridesOfB(block, panels, tiles.weight_bytes),
                       .c_across = block.c_stride,
                       .last_across = ragged ? kVectorBytes : block.c_stride,
                       .shift = ragged && !panels ? excess : 0,
                       .resume = block.resume != 0};
  const Tile<T>* by_rows = tiles.by_shape[vectors - 1];
  int64_t height = block.m < kTileRows ? block.m : kTileRows;
  while (!tiles.Has(height, vectors)) --height;

  do {
    const uint64_t first = column;
    const T* a = static_cast<const T*>(block.a);
    const void* b =
        Offset(block.b, first / kPanelWidth * strip.b.across +
                            first % kPanelWidth * tiles.weight_bytes);
    T* c = static_cast<T*>(block.c) + first;
    for (int64_t rest = block.m;;) {
      // The last two tiles share their rows evenly.
      const int64_t rows = rest >= 2 * height ? height
                           : rest > height    ? (rest + 1) >> 1
                                              : rest;
      T* last = c + (vectors - 1) * kLanes<T>;
      if (ragged) {
        MultiplyRagged(by_rows[rows - 1], strip, a, b, c, last, rows,
                       -excess & (kLanes<T> - 1));
      } else {
        by_rows[rows - 1](strip, a, b, c, last);
      }
      rest -= rows;
      if (rest == 0) break;
      a = Offset(a, rows * strip.a.across);
      c = Offset(c, rows * strip.c_across);
    }
    column += vectors * kLanes<T>;
  } while (column < end);
}

// A block whose B is in panels or in rows.
template <class T>
[[gnu::noinline]] void MultiplyOuter(const Tiles<T>& tiles, const Block& block,
                                     bool panels, bool transpose_a) {
  const int few_rows = block.m < kFewRows ? block.m : kFewRows;
  const int usual = block.m == 1          ? kMaxTileVectors
                    : block.m <= kFewRows ? 4
                                          : kStripVectors<T>;
  const int64_t width = usual * kLanes<T>;
  for (int64_t column = 0, end = 0; column < block.n; column = end) {
    const int64_t left = block.n - column;
    int vectors = usual;
    if ((left & (width - 1)) == 0) {
      end = block.n;
    } else if (left > width + kLanes<T>) {
      // One vector alone would leave the multipliers waiting, so more is left.
      end = column + ((left - kLanes<T> - 1) & -width);
    } else {
      vectors = CeilDiv(left, kLanes<T>);
      while (!tiles.Has(few_rows, vectors)) --vectors;
      end = column + vectors * kLanes<T>;
    }
    MultiplyStrips(tiles, block, panels, transpose_a, column, end, vectors);
  }
}

// The same for a B in columns, four of them at a time if it has as many, or
// else four rows of A.
template <class T>
[[gnu::noinline]] void MultiplyColumns(const Block& block) {
  struct Side {
    const T* lines;
    int64_t count;
    int64_t stride;
    int64_t c_stride;
  };
  const Side a = {static_cast<const T*>(block.a), block.m, block.a_stride,
                  block.c_stride};
  const Side b = {static_cast<const T*>(block.b), block.n, block.b_stride,
                  sizeof(T)};
  const Side x = block.n < 4 ? a : b;
  const Side y = block.n < 4 ? b : a;
  int64_t i = 0;
  const auto sweep = [&]<int kRows>() JITKERN_BODY {
    for (; i + kRows <= x.count; i += kRows) {
      for (int64_t j = 0; j < y.count; ++j) {
        DotTile<T, kRows>(
            block, Offset(x.lines, i * x.stride), x.stride,
            Offset(y.lines, j * y.stride),
            Offset(static_cast<T*>(block.c), i * x.c_stride + j * y.c_stride),
            x.c_stride);
      }
    }
  };
  sweep.template operator()<4>();
  sweep.template operator()<1>();
}

// Any block, without its scales, alpha, bias and bounds.
template <class T>
JITKERN_INLINE void MultiplyBlock(const Tiles<T>& tiles, const BlockKind& kind,
                                  const Block& block) {
  if (kind.layout == BLayout::kColumns) return MultiplyColumns<T>(block);
  const bool panels = kind.layout == BLayout::kPanels;
  if (block.n > kLanes<T> || tiles.weight_bytes != sizeof(T)) {
    return MultiplyOuter(tiles, block, panels, kind.transpose_a);
  }
  block.m <= 4 ? MultiplySlim<T, 4>(block, panels, kind.transpose_a)
               : MultiplySlim<T, 8>(block, panels, kind.transpose_a);
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_GEMM_STRIPS_H_
