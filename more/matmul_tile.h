// Register tiles in intrinsics: a few rows and columns of a Block.
#ifndef JITKERN_MORE_MATMUL_TILE_H_
#define JITKERN_MORE_MATMUL_TILE_H_

#include <cstdint>
#include <type_traits>

#include "jit/matmul_block.h"
#include "jit/packed_layout.h"
#include "more/vec.h"

namespace jitkern::more {
namespace {

#define JITKERN_UNROLLED _Pragma("GCC unroll 8")

// A block, with the bytes between the rows of A, between the groups of
// kPanelWidth columns of B, and from one k to the next in each.
struct Walk {
  const Block& block;
  int64_t a_across;
  int64_t a_along;
  int64_t b_across;
  int64_t b_along;
  bool b_padded;
};

template <class T>
JITKERN_INLINE T* Offset(T* pointer, int64_t bytes) {
  using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
  return reinterpret_cast<T*>(reinterpret_cast<Byte*>(pointer) + bytes);
}

// The first `count` elements, be that none or more than a vector, and zeros.
template <class T>
JITKERN_INLINE Vec<T> LoadUpTo(const T* from, int64_t count) {
  if (count >= kLanes<T>) return Vec<T>::Load(from);
  return Vec<T>::LoadFirst(from, count > 0 ? static_cast<int>(count) : 0);
}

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

// kRows by kVectors from (row, column). A ragged tile ends with the block.
template <class T, class W, int kRows, int kVectors, bool kRagged>
[[gnu::noinline]] void MultiplyTile(const Walk& walk, int64_t row,
                                    int64_t column) {
  using V = Vec<T>;
  const Block& block = walk.block;
  const int count = kRagged ? static_cast<int>(block.n - column) : 0;
  const auto load = [&](const T* from) {
    return kRagged ? V::LoadFirst(from, count) : V::Load(from);
  };
  const int64_t c_stride = block.c_stride;
  T* const c = Offset(static_cast<T*>(block.c), row * c_stride) + column;
  const auto each = [](auto visit) __attribute__((always_inline)) {
    JITKERN_UNROLLED for (int i = 0; i < kRows; ++i) {
      JITKERN_UNROLLED for (int j = 0; j < kVectors; ++j) visit(i, j);
    }
  };

  V sums[kRows][kVectors];
  each([&](int i, int j) { sums[i][j] = 0.0; });
  if (block.resume != 0) {
    each([&](int i, int j) {
      sums[i][j] = load(Offset(c, i * c_stride) + j * kLanes<T>);
    });
  }

  const T* a = Offset(static_cast<const T*>(block.a), row * walk.a_across);
  const W* b = Offset(static_cast<const W*>(block.b),
                      column / kPanelWidth * walk.b_across) +
               column % kPanelWidth;
  const auto of_a = [&](int i) {
    return V::Broadcast(*Offset(a, i * walk.a_across));
  };
  const auto of_b = [&](int j) -> V {
    if constexpr (kRagged && std::is_same_v<T, W>) {
      if (!walk.b_padded) return load(b);
    }
    return Widen<T>(Offset(b, j * kLanes<T> / kPanelWidth * walk.b_across) +
                    j * kLanes<T> % kPanelWidth);
  };
  for (int64_t left = block.k; left > 0; --left) {
    // The shorter side stays in registers while the other passes through one.
    constexpr bool kHoldB = kVectors <= kRows;
    constexpr int kHeld = kHoldB ? kVectors : kRows;
    V held[kHeld];
    JITKERN_UNROLLED for (int i = 0; i < kHeld; ++i) {
      held[i] = kHoldB ? of_b(i) : of_a(i);
    }
    JITKERN_UNROLLED for (int j = 0; j < kRows * kVectors / kHeld; ++j) {
      const V passing = kHoldB ? of_a(j) : of_b(j);
      JITKERN_UNROLLED for (int i = 0; i < kHeld; ++i) {
        V& sum = kHoldB ? sums[j][i] : sums[i][j];
        sum = Fma(passing, held[i], sum);
      }
    }
    a = Offset(a, walk.a_along);
    b = Offset(b, walk.b_along);
  }

  if constexpr (std::is_same_v<T, float>) {
    if (const float* scales = block.scales) {
      each([&](int i, int j) {
        sums[i][j] = sums[i][j] * load(scales + column + j * kLanes<T>);
      });
    }
    if (const float* alpha = block.alpha) {
      each([&](int i, int j) {
        sums[i][j] = sums[i][j] * V::Broadcast(*alpha);
      });
    }
    if (const float* bias = block.bias) {
      each([&](int i, int j) {
        sums[i][j] = sums[i][j] + load(bias + column + j * kLanes<T>);
      });
    }
  }
  each([&](int i, int j) {
    T* to = Offset(c, i * c_stride) + j * kLanes<T>;
    kRagged ? sums[i][j].StoreFirst(to, count) : sums[i][j].Store(to);
  });
}

// kRows by kColumns dot products from (row, column), for BLayout::kColumns.
template <class T, int kRows, int kColumns>
void DotTile(const Block& block, int64_t row, int64_t column) {
  using V = Vec<T>;
  constexpr int kSums = kRows * kColumns;
  const T* a = Offset(static_cast<const T*>(block.a), row * block.a_stride);
  const T* b = Offset(static_cast<const T*>(block.b), column * block.b_stride);
  V sums[2][kSums];
  JITKERN_UNROLLED for (int i = 0; i < kSums; ++i) sums[0][i] = sums[1][i] =
      0.0;
  const auto add = [&](int chain, int64_t at, int64_t count)
      __attribute__((always_inline)) {
    JITKERN_UNROLLED for (int i = 0; i < kSums; ++i) {
      sums[chain][i] =
          Fma(LoadUpTo(Offset(a, i / kColumns * block.a_stride) + at, count),
              LoadUpTo(Offset(b, i % kColumns * block.b_stride) + at, count),
              sums[chain][i]);
    }
  };
  int64_t at = 0;
  for (; at + 2 * kLanes<T> <= block.k; at += 2 * kLanes<T>) {
    add(0, at, kLanes<T>);
    add(1, at + kLanes<T>, kLanes<T>);
  }
  for (; at < block.k; at += kLanes<T>) add(0, at, block.k - at);

  JITKERN_UNROLLED for (int i = 0; i < kSums; ++i) {
    const int64_t j = column + i % kColumns;
    T& c = Offset(static_cast<T*>(block.c),
                  (row + i / kColumns) * block.c_stride)[j];
    T sum = CombineLanes(sums[0][i] + sums[1][i], [](V x, V y) {
              return x + y;
            }).First();
    if (block.resume != 0) sum += c;
    if (block.alpha != nullptr) sum *= *block.alpha;
    c = block.bias != nullptr ? sum + block.bias[j] : sum;
  }
}

#undef JITKERN_UNROLLED

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_MATMUL_TILE_H_
