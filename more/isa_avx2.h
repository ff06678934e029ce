// AVX2 with FMA: the instructions that more/vec.h is built from.
#ifndef JITKERN_MORE_ISA_AVX2_H_
#define JITKERN_MORE_ISA_AVX2_H_

#include <immintrin.h>

#include <cstdint>

namespace jitkern::more {
namespace {

constexpr int kVectorBytes = 32;
constexpr int kVectorRegisters = 16;
constexpr bool kHasLdexp = false;

#define JITKERN_INTRINSIC(name) _mm256_##name

// The first `bytes` bytes, a multiple of 4 below 32, and zeros. Masked moves
// are slow on AMD and fault under QEMU, so this goes by pieces of 4, 8 and 16.
inline __m256i LoadBytes(const void* source, int bytes) {
  const auto* from = static_cast<const char*>(source);
  __m128i rest = _mm_setzero_si128();
  if (bytes & 4) rest = _mm_loadu_si32(from + (bytes & 24));
  if (bytes & 8) {
    rest = _mm_unpacklo_epi64(_mm_loadu_si64(from + (bytes & 16)), rest);
  }
  if (bytes & 16) {
    return _mm256_set_m128i(
        rest, _mm_loadu_si128(static_cast<const __m128i*>(source)));
  }
  return _mm256_zextsi128_si256(rest);
}

inline void StoreBytes(void* destination, __m256i value, int bytes) {
  auto* to = static_cast<char*>(destination);
  __m128i rest = _mm256_castsi256_si128(value);
  if (bytes & 16) {
    _mm_storeu_si128(static_cast<__m128i*>(destination), rest);
    rest = _mm256_extracti128_si256(value, 1);
  }
  if (bytes & 8) {
    _mm_storeu_si64(to + (bytes & 16), rest);
    rest = _mm_unpackhi_epi64(rest, rest);
  }
  if (bytes & 4) _mm_storeu_si32(to + (bytes & 24), rest);
}

template <int kPredicate>
__m256 Choose(__m256 a, __m256 b, __m256 yes, __m256 no) {
  return _mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, kPredicate));
}

template <int kPredicate>
__m256d Choose(__m256d a, __m256d b, __m256d yes, __m256d no) {
  return _mm256_blendv_pd(no, yes, _mm256_cmp_pd(a, b, kPredicate));
}

inline __m256 Unordered(__m256 a, __m256 b) {
  return _mm256_cmp_ps(a, b, _CMP_UNORD_Q);
}

inline __m256d Unordered(__m256d a, __m256d b) {
  return _mm256_cmp_pd(a, b, _CMP_UNORD_Q);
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

#endif  // JITKERN_MORE_ISA_AVX2_H_
