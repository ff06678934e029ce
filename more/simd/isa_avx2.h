// AVX2 with FMA: the instructions that more/simd/vec.h is built from.
#ifndef JITKERN_MORE_SIMD_ISA_AVX2_H_
#define JITKERN_MORE_SIMD_ISA_AVX2_H_

#include <immintrin.h>

#include <cstdint>

#include "more/simd/hints.h"

namespace jitkern::more {
namespace {

constexpr int kVectorBytes = 32;
constexpr int kVectorRegisters = 16;
constexpr bool kHasLdexp = false;

#define JITKERN_INTRINSIC(name) _mm256_##name

// Sets to[i] to the first `bytes` bytes at from(i), a multiple of 4 below 32,
// and zeros. Masked moves are slow on AMD and fault under QEMU, so this goes by
// pieces of 4, 8 and 16, with one branch for each size.
template <int kCount, class From>
JITKERN_INLINE void LoadBytes(From from, int bytes, __m256i (&to)[kCount]) {
  const char* rows[kCount];
  JITKERN_FOR(i, kCount) rows[i] = reinterpret_cast<const char*>(from(i));
  __m128i rest[kCount];
  JITKERN_FOR(i, kCount) rest[i] = _mm_setzero_si128();
  if (bytes & 4) {
    JITKERN_FOR(i, kCount) rest[i] = _mm_loadu_si32(rows[i] + (bytes & 24));
  }
  if (bytes & 8) {
    JITKERN_FOR(i, kCount) {
      rest[i] =
          _mm_unpacklo_epi64(_mm_loadu_si64(rows[i] + (bytes & 16)), rest[i]);
    }
  }
  if (bytes & 16) {
    JITKERN_FOR(i, kCount) {
      to[i] = _mm256_set_m128i(
          rest[i], _mm_loadu_si128(reinterpret_cast<const __m128i*>(rows[i])));
    }
  } else {
    JITKERN_FOR(i, kCount) to[i] = _mm256_zextsi128_si256(rest[i]);
  }
}

template <int kCount, class To>
JITKERN_INLINE void StoreBytes(To to, int bytes,
                               const __m256i (&from)[kCount]) {
  char* rows[kCount];
  JITKERN_FOR(i, kCount) rows[i] = reinterpret_cast<char*>(to(i));
  __m128i rest[kCount];
  JITKERN_FOR(i, kCount) rest[i] = _mm256_castsi256_si128(from[i]);
  if (bytes & 16) {
    JITKERN_FOR(i, kCount) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(rows[i]), rest[i]);
      rest[i] = _mm256_extracti128_si256(from[i], 1);
    }
  }
  if (bytes & 8) {
    JITKERN_FOR(i, kCount) {
      _mm_storeu_si64(rows[i] + (bytes & 16), rest[i]);
      rest[i] = _mm_unpackhi_epi64(rest[i], rest[i]);
    }
  }
  if (bytes & 4) {
    JITKERN_FOR(i, kCount) _mm_storeu_si32(rows[i] + (bytes & 24), rest[i]);
  }
}

template <int kPredicate>
__m256 Choose(__m256 a, __m256 b, __m256 yes, __m256 no) {
  return _mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, kPredicate));
}

template <int kPredicate>
__m256d Choose(__m256d a, __m256d b, __m256d yes, __m256d no) {
  return _mm256_blendv_pd(no, yes, _mm256_cmp_pd(a, b, kPredicate));
}

inline bool HasNan(__m256 x) {
  return _mm256_movemask_ps(_mm256_cmp_ps(x, x, _CMP_UNORD_Q)) != 0;
}

inline bool HasNan(__m256d x) {
  return _mm256_movemask_pd(_mm256_cmp_pd(x, x, _CMP_UNORD_Q)) != 0;
}

inline __m256i Permute(const uint32_t (&table)[8], __m256i index) {
  return _mm256_permutevar8x32_epi32(
      _mm256_loadu_si256(reinterpret_cast<const __m256i*>(table)), index);
}

inline __m256i PermuteWords(__m256i words, __m256i index) {
  return _mm256_permutevar8x32_epi32(words, index);
}

// Exchanges neighbouring runs of kBytes bytes.
template <int kBytes>
__m256i SwapNeighbours(__m256i x) {
  if constexpr (kBytes == 16) return _mm256_permute2x128_si256(x, x, 1);
  return _mm256_shuffle_epi32(x, kBytes == 8 ? 0x4e : 0xb1);
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_SIMD_ISA_AVX2_H_
