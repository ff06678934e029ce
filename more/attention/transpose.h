// Between rows that lie anywhere, and vectors that have a lane for each row.
#ifndef JITKERN_MORE_ATTENTION_TRANSPOSE_H_
#define JITKERN_MORE_ATTENTION_TRANSPOSE_H_

#include <cstdint>

#include "more/simd/vec.h"

namespace jitkern::more {
namespace {

// Four neighbouring columns, each in a register.
constexpr int kQuad = 4;
using Columns = Vec<float, kQuad>;

// Transposes the 4 x 4 floats in each 16 bytes of the registers.
JITKERN_INLINE Columns TransposeQuads(Columns x) {
  JITKERN_FOR(round, 2) {
    const Columns from = x;
    JITKERN_FOR(i, 2) {
      x.part[2 * i] =
          JITKERN_INTRINSIC(unpacklo_ps)(from.part[i], from.part[i + 2]);
      x.part[2 * i + 1] =
          JITKERN_INTRINSIC(unpackhi_ps)(from.part[i], from.part[i + 2]);
    }
  }
  return x;
}

// The columns from `at` on, of as many rows as there are lanes.
JITKERN_INLINE Columns LoadColumns(const float* const* rows, int64_t at) {
  Columns x;
  JITKERN_FOR(i, kQuad) {
    const auto pair = [&](int row) JITKERN_BODY {
      return _mm256_loadu2_m128(rows[row + kQuad] + at, rows[row] + at);
    };
#ifdef __AVX512F__
    x.part[i] = _mm512_insertf32x8(_mm512_castps256_ps512(pair(i)),
                                   pair(i + 2 * kQuad), 1);
#else
    x.part[i] = pair(i);
#endif
  }
  return TransposeQuads(x);
}

JITKERN_INLINE void StoreColumns(Columns x, float* const* rows, int64_t at) {
  x = TransposeQuads(x);
  JITKERN_FOR(i, kQuad) {
    const auto pair = [&](int row, __m256 both) JITKERN_BODY {
      _mm256_storeu2_m128(rows[row + kQuad] + at, rows[row] + at, both);
    };
#ifdef __AVX512F__
    pair(i, _mm512_extractf32x8_ps(x.part[i], 0));
    pair(i + 2 * kQuad, _mm512_extractf32x8_ps(x.part[i], 1));
#else
    pair(i, x.part[i]);
#endif
  }
}

// Calls use(at, column) for each of the first `count` columns.
template <class Use>
JITKERN_INLINE void ReadColumns(const float* const* rows, int64_t count,
                                Use use) {
  int64_t at = 0;
  for (; at + kQuad <= count; at += kQuad) {
    const Columns columns = LoadColumns(rows, at);
    JITKERN_FOR(i, kQuad) use(at + i, columns.Part(i));
  }
  for (; at < count; ++at) {
    float column[kLanes<float>];
    for (int row = 0; row < kLanes<float>; ++row) column[row] = rows[row][at];
    use(at, Vec<float>::Load(column));
  }
}

// Sets each of the first `count` columns to make(at).
template <class Make>
JITKERN_INLINE void WriteColumns(float* const* rows, int64_t count, Make make) {
  int64_t at = 0;
  for (; at + kQuad <= count; at += kQuad) {
    StoreColumns(
        Columns::Gather([&](int i) JITKERN_BODY { return make(at + i); }), rows,
        at);
  }
  for (; at < count; ++at) {
    float column[kLanes<float>];
    make(at).Store(column);
    for (int row = 0; row < kLanes<float>; ++row) rows[row][at] = column[row];
  }
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_ATTENTION_TRANSPOSE_H_
