// Register tiles in intrinsics: a few rows and columns of a Block.
#ifndef JITKERN_MORE_GEMM_MICRO_KERNEL_H_
#define JITKERN_MORE_GEMM_MICRO_KERNEL_H_

#include <cstdint>
#include <type_traits>

#include "jit/gemm/block.h"
#include "jit/gemm/packed_layout.h"
#include "more/simd/loops.h"
#include "more/simd/vec.h"

namespace jitkern::more {
namespace {

template <class T>
JITKERN_INLINE T* Offset(T* pointer, int64_t bytes) {
  using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
  return reinterpret_cast<T*>(reinterpret_cast<Byte*>(pointer) + bytes);
}

// The height of the usual tile.
constexpr int kTileRows = 6;

// The bytes between a matrix's lines, and within one from one k to the next.
struct Strides {
  int64_t across;
  int64_t along;
};

// A's lines are its rows.
template <class T>
JITKERN_INLINE Strides StridesOfA(const Block& block, bool transposed) {
  return transposed ? Strides{sizeof(T), block.a_stride}
                    : Strides{block.a_stride, sizeof(T)};
}

// B's lines are groups of kPanelWidth columns.
JITKERN_INLINE Strides StridesOfB(const Block& block, bool panels,
                                  int weight_bytes) {
  const int64_t group = kPanelWidth * weight_bytes;
  return panels ? Strides{block.b_stride, group}
                : Strides{group, block.b_stride};
}

// What the tiles of a strip of columns share.
struct Strip {
  int64_t depth;
  Strides a;
  Strides b;
  int64_t c_across;
  int64_t last_across;  // the same for the last vector of each row of a tile
  // By how many columns B's last vector is moved back, to end with its row.
  int64_t shift;
  bool resume;
};

enum class F16 : uint16_t {};
enum class BF16 : uint16_t {};

template <int kBytes>
JITKERN_INLINE auto LoadIntegers(const void* from) {
  if constexpr (kBytes == 8) {
    return _mm_loadu_si64(from);
  } else if constexpr (kBytes == 16) {
    return _mm_loadu_si128(static_cast<const __m128i*>(from));
  } else {
    return _mm256_loadu_si256(static_cast<const __m256i*>(from));
  }
}

// A vector of weights, from the type that they are stored as.
template <class T, class W>
JITKERN_INLINE Vec<T> Widen(const W* from) {
  using V = Vec<T>;
  using Register = typename V::Register;
  if constexpr (std::is_same_v<W, T>) {
    return V::Load(from);
  } else {
    const auto narrow = LoadIntegers<kLanes<T> * sizeof(W)>(from);
    V wide;
    if constexpr (std::is_same_v<W, F16>) {
      wide.part[0] = JITKERN_INTRINSIC(cvtph_ps)(narrow);
    } else if constexpr (std::is_same_v<W, BF16>) {
      wide.part[0] = (Register)JITKERN_INTRINSIC(slli_epi32)(
          JITKERN_INTRINSIC(cvtepu16_epi32)(narrow), 16);
    } else {
      wide.part[0] = JITKERN_INTRINSIC(cvtepi32_ps)(
          JITKERN_INTRINSIC(cvtepi8_epi32)(narrow));
    }
    return wide;
  }
}

// kRows by kVectors, with B's weights stored as W. The last vectors of C lie
// apart, at `last`, so that no tile needs code for a part of one.
template <class T, class W, int kRows, int kVectors>
void MultiplyTile(const Strip& strip, const T* a, const void* b, T* c,
                  T* last) {
  using V = Vec<T>;
  constexpr int kLast = kVectors - 1;
  V sums[kRows][kVectors];
  const auto each = [&](auto visit) JITKERN_BODY {
    const int64_t c_across = strip.c_across;
    const int64_t last_across = strip.last_across;
    JITKERN_FOR(i, kRows) {
      T* row = Offset(c, i * c_across);
      JITKERN_FOR(j, kLast) visit(sums[i][j], row + j * kLanes<T>);
      visit(sums[i][kLast], Offset(last, i * last_across));
    }
  };
  each([](V& sum, T*) JITKERN_BODY { sum = 0.0; });
  if (strip.resume) each([](V& sum, T* at) JITKERN_BODY { sum = V::Load(at); });

  // Narrow weights come only in panels, which are padded.
  const int64_t shift = std::is_same_v<W, T> ? strip.shift : 0;
  const auto of_a = [&](int i) JITKERN_BODY {
    return V::Broadcast(*Offset(a, i * strip.a.across));
  };
  const auto of_b = [&](int j) JITKERN_BODY {
    const W* from = Offset(static_cast<const W*>(b),
                           j * kLanes<T> / kPanelWidth * strip.b.across) +
                    j * kLanes<T> % kPanelWidth;
    return Widen<T>(j == kLast ? from - shift : from);
  };
  for (int64_t left = strip.depth; left > 0; --left) {
    // The shorter side stays in registers while the other passes through one.
    constexpr bool kHoldB = kVectors <= kRows;
    constexpr int kHeld = kHoldB ? kVectors : kRows;
    V held[kHeld];
    JITKERN_FOR(i, kHeld) held[i] = kHoldB ? of_b(i) : of_a(i);
    JITKERN_FOR(j, kRows * kVectors / kHeld) {
      const V passing = kHoldB ? of_a(j) : of_b(j);
      JITKERN_FOR(i, kHeld) {
        V& sum = kHoldB ? sums[j][i] : sums[i][j];
        sum = Fma(passing, held[i], sum);
      }
    }
    a = Offset(a, strip.a.along);
    b = Offset(b, strip.b.along);
  }
  each([](V sum, T* at) JITKERN_BODY { sum.Store(at); });
}

constexpr int kMaxTileVectors = 8;

// The most vectors in a tile of `rows`: what the registers hold, up to what
// keeps the multipliers busy.
constexpr int WidestTile(int rows) {
  const int fit = (kVectorRegisters - 4) / rows;
  const int useful = rows == 1 ? kMaxTileVectors : rows == 2 ? 5 : 4;
  return fit < useful ? fit : useful;
}

template <class T>
using Tile = void (*)(const Strip&, const T* a, const void* b, T* c, T* last);

// The tiles for one type of weights.
template <class T>
struct Tiles {
  bool Has(int rows, int vectors) const {
    return vectors <= kMaxTileVectors &&
           by_shape[vectors - 1][rows - 1] != nullptr;
  }

  int weight_bytes;
  // By vectors and rows, each less one. Null where there is no such tile.
  Tile<T> by_shape[kMaxTileVectors][kTileRows];
};

// The tiles up to this shape.
template <class T, class W, int kRows = kTileRows,
          int kVectors = kMaxTileVectors>
constexpr Tiles<T> ListTiles() {
  Tiles<T> tiles = {sizeof(W), {}};
  if constexpr (kVectors > 1) {
    tiles = ListTiles<T, W, kRows, kVectors - 1>();
  } else if constexpr (kRows > 1) {
    tiles = ListTiles<T, W, kRows - 1>();
  }
  if constexpr (kVectors <= WidestTile(kRows)) {
    tiles.by_shape[kVectors - 1][kRows - 1] =
        MultiplyTile<T, W, kRows, kVectors>;
  }
  return tiles;
}

template <class T, class W>
constexpr Tiles<T> kTiles = ListTiles<T, W>();

// A block that is at most one vector wide, kRows at a time. Where fewer are
// left, the last stands in for the rest.
template <class T, int kRows>
JITKERN_INLINE void MultiplySlim(const Block& block, bool panels,
                                 bool transpose_a) {
  using V = Vec<T, kRows>;
  const int count = block.n;
  const Strides a = StridesOfA<T>(block, transpose_a);
  const int64_t b_along = StridesOfB(block, panels, sizeof(T)).along;
  // Where B has no gaps, a load may run on into the rows after its own.
  const bool gaps = !panels && b_along != count * int64_t{sizeof(T)};
  const int64_t last_whole = gaps ? -1 : block.k * b_along - kVectorBytes;
  for (int64_t first = 0; first < block.m; first += kRows) {
    const auto row = [&](int i) JITKERN_BODY {
      return first + i < block.m ? first + i : block.m - 1;
    };
    const auto in_c = [&](int i) JITKERN_BODY {
      return Offset(static_cast<T*>(block.c), row(i) * block.c_stride);
    };
    V sums = block.resume != 0 ? V::LoadEach(in_c, count) : 0.0;
    const T* rows[kRows];
    JITKERN_FOR(i, kRows) {
      rows[i] = Offset(static_cast<const T*>(block.a), row(i) * a.across);
    }
    for (int64_t step = 0; step < block.k; ++step) {
      const V of_a = V::Gather([&](int i) JITKERN_BODY {
        return Vec<T>::Broadcast(*Offset(rows[i], step * a.along));
      });
      const T* b = Offset(static_cast<const T*>(block.b), step * b_along);
      const Vec<T> of_b = __builtin_expect(step * b_along <= last_whole, 1)
                              ? Vec<T>::Load(b)
                              : Vec<T>::LoadFirst(b, count);
      sums = Fma(of_a, V::Repeat(of_b), sums);
    }
    sums.StoreEach(in_c, count);
  }
}

// The dot products of kRows rows of x with y, which go to z, or add to it.
// Strides are in bytes.
template <class T, int kRows>
JITKERN_INLINE void DotTile(const Block& block, const T* x, int64_t x_stride,
                            const T* y, T* z, int64_t z_stride) {
  Accumulator<T, Sum> sums[kRows];
  // The same spans for any kRows, which depends on how threads share the rows.
  ForEachSpan<T, 4>(block.k, [&](auto span) JITKERN_BODY {
    const auto shared = span.Load(y);
    JITKERN_FOR(i, kRows) {
      sums[i].AddProduct(span, span.Load(Offset(x, i * x_stride)), shared);
    }
  });
  const bool resume = block.resume != 0;
  JITKERN_FOR(i, kRows) {
    T& to = *Offset(z, i * z_stride);
    const T sum = sums[i].Total().First();
    to = resume ? sum + to : sum;
  }
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_GEMM_MICRO_KERNEL_H_
