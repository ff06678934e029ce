// AVX-512: the instructions that more/simd/vec.h is built from.
#ifndef JITKERN_MORE_SIMD_ISA_AVX512_H_
#define JITKERN_MORE_SIMD_ISA_AVX512_H_

// GCC 12 warns about the placeholder operands of its own intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include <cstdint>

#include "more/simd/hints.h"

namespace jitkern::more {
namespace {

constexpr int kVectorBytes = 64;
constexpr int kVectorRegisters = 32;
constexpr bool kHasLdexp = true;

#define JITKERN_INTRINSIC(name) _mm512_##name

inline __mmask16 FirstBytes(int bytes) { return (1U << (bytes >> 2)) - 1; }

// Sets to[i] to the first `bytes` bytes at from(i), a multiple of 4 below 64,
// and zeros.
template <int kCount, class From>
JITKERN_INLINE void LoadBytes(From from, int bytes, __m512i (&to)[kCount]) {
  JITKERN_FOR(i, kCount) {
    to[i] = _mm512_maskz_loadu_epi32(FirstBytes(bytes), from(i));
  }
}

template <int kCount, class To>
JITKERN_INLINE void StoreBytes(To to, int bytes,
                               const __m512i (&from)[kCount]) {
  JITKERN_FOR(i, kCount) {
    _mm512_mask_storeu_epi32(to(i), FirstBytes(bytes), from[i]);
  }
}

template <int kPredicate>
__m512 Choose(__m512 a, __m512 b, __m512 yes, __m512 no) {
  return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, kPredicate), no, yes);
}

template <int kPredicate>
__m512d Choose(__m512d a, __m512d b, __m512d yes, __m512d no) {
  return _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, kPredicate), no, yes);
}

inline bool HasNan(__m512 x) {
  return _mm512_cmp_ps_mask(x, x, _CMP_UNORD_Q) != 0;
}

inline bool HasNan(__m512d x) {
  return _mm512_cmp_pd_mask(x, x, _CMP_UNORD_Q) != 0;
}

inline __m512i Permute(const uint32_t (&table)[8], __m512i index) {
  const __m256i half =
      _mm256_loadu_si256(reinterpret_cast<const __m256i*>(table));
  return _mm512_permutexvar_epi32(index, _mm512_broadcast_i32x8(half));
}

inline __m512i PermuteWords(__m512i words, __m512i index) {
  return _mm512_permutexvar_epi32(index, words);
}

// Exchanges neighbouring runs of kBytes bytes.
template <int kBytes>
__m512i SwapNeighbours(__m512i x) {
  if constexpr (kBytes >= 16) {
    return _mm512_shuffle_i32x4(x, x, kBytes == 32 ? 0x4e : 0xb1);
  }
  return _mm512_shuffle_epi32(x, kBytes == 8 ? _MM_PERM_BADC : _MM_PERM_CDAB);
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_SIMD_ISA_AVX512_H_
