// Turns a row of A into the groups of jit/quant/activations.h.
#ifndef JITKERN_MORE_QUANT_QUANTIZE_H_
#define JITKERN_MORE_QUANT_QUANTIZE_H_

#include <cstdint>

#include "jit/quant/activations.h"
#include "more/simd/vec.h"

namespace jitkern::more {
namespace {

// Every group is a whole number of runs of so many elements.
constexpr int kRun = 16;

// The elements of a row, a run at a time. Past its end they are `padding`.
template <class T>
class Runs {
 public:
  explicit Runs(const SourceRow& row, T padding = 0)
      : data_(static_cast<const T*>(row.data)),
        size_(row.size),
        stride_(row.stride),
        last_dense_(row.stride == 1 ? row.size - kRun : -1),
        padding_(padding) {}

  // Valid until the next call.
  JITKERN_INLINE const T* At(int64_t first) {
    return __builtin_expect(first <= last_dense_, 1) ? data_ + first
                                                     : Gather(first);
  }

 private:
  [[gnu::noinline]] const T* Gather(int64_t first) {
    for (int i = 0; i < kRun; ++i) {
      copy_[i] = first + i < size_ ? data_[(first + i) * stride_] : padding_;
    }
    return copy_;
  }

  const T* data_;
  int64_t size_;
  int64_t stride_;
  int64_t last_dense_;
  T padding_;
  T copy_[kRun];
};

// Magnitudes are compared as integers, which puts NaN above all.
JITKERN_INLINE __m256i LargerMagnitudes(__m256i largest, const float* run) {
  JITKERN_FOR(i, 2) {
    largest = _mm256_max_epi32(largest, (__m256i)_mm256_loadu_ps(run + 8 * i) &
                                            _mm256_set1_epi32(INT32_MAX));
  }
  return largest;
}

// The largest magnitude from `first` to `end`, in every lane.
JITKERN_INLINE __m256 LargestMagnitude(Runs<float>& runs, int64_t first,
                                       int64_t end) {
  auto all = (__m256i)_mm256_set1_ps(kLeastMagnitude);
  for (; first < end; first += kRun)
    all = LargerMagnitudes(all, runs.At(first));
  all = _mm256_max_epi32(all, _mm256_permute2x128_si256(all, all, 1));
  all = _mm256_max_epi32(all, _mm256_shuffle_epi32(all, 0x4e));
  return (__m256)_mm256_max_epi32(all, _mm256_shuffle_epi32(all, 0xb1));
}

JITKERN_INLINE __m128i RoundRun(const float* run, __m256 gain) {
  const __m256i words =
      _mm256_packs_epi32(_mm256_cvtps_epi32(_mm256_loadu_ps(run) * gain),
                         _mm256_cvtps_epi32(_mm256_loadu_ps(run + 8) * gain));
  return _mm_shuffle_epi32(_mm_packs_epi16(_mm256_castsi256_si128(words),
                                           _mm256_extracti128_si256(words, 1)),
                           0xd8);
}

// Writes `group` codes, which codes_at(i) gives from i on, and their factors.
// `factors` lacks the sum and its share of the start, and `count` of the codes
// are no padding.
template <bool kLong, class CodesAt>
JITKERN_INLINE char* WriteGroup(DotMethod method, int centre, int64_t group,
                                int64_t count, ActivationFactors factors,
                                CodesAt codes_at, char* to) {
  const __m128i ones = _mm_set1_epi16(1);
  __m128i sums =
      _mm_setzero_si128();  // of pairs; of quads if the group is long
  for (int64_t i = 0; i < group; i += kRun) {
    const __m128i codes = codes_at(i);
    const __m128i pairs = kLong && method == DotMethod::kSignedPairs
                              ? _mm_maddubs_epi16(codes, _mm_set1_epi8(1))
                              : _mm_maddubs_epi16(_mm_set1_epi8(1), codes);
    sums = kLong ? _mm_add_epi32(sums, _mm_madd_epi16(pairs, ones))
                 : _mm_add_epi16(sums, pairs);
    if (method == DotMethod::kWords) {
      const __m128i order =
          _mm_set_epi32(0x0f0d0e0c, 0x0b090a08, 0x07050604, 0x03010200);
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                          _mm256_cvtepi8_epi16(_mm_shuffle_epi8(codes, order)));
    } else {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to), codes);
    }
    to += ActivationCodeBytes(method, kRun);
  }
  const auto add = [&](__m128i other) JITKERN_BODY {
    sums = kLong ? _mm_add_epi32(sums, other) : _mm_add_epi16(sums, other);
  };
  add(_mm_shuffle_epi32(sums, 0x4e));
  add(_mm_shuffle_epi32(sums, 0xb1));
  const int32_t sum =
      _mm_cvtsi128_si32(kLong ? sums : _mm_madd_epi16(sums, ones));
  factors.start +=
      method == DotMethod::kPairs
          ? _mm_cvtsi128_si32(_mm_mullo_epi16(
                sums, _mm_set1_epi16(static_cast<int16_t>(-centre))))
          : -centre * sum;
  factors.sum = static_cast<float>(sum - static_cast<int32_t>(count) *
                                             factors.zero_point);
  *reinterpret_cast<ActivationFactors*>(to) = factors;
  return to + sizeof(factors);
}

template <int kGroup>
void QuantizeFloats(const QuantProblem& problem, const SourceRow& row,
                    char* to) {
  constexpr bool kLong = kGroup == kLongGroup;
  const int64_t group = kLong ? problem.shape.group : kGroup;
  const int64_t depth = problem.shape.depth;
  const DotMethod method = problem.method;
  const int centre = problem.layout->centre;
  const int32_t start = method == DotMethod::kFloatQuads
                            ? __builtin_bit_cast(int32_t, kFloatStart)
                            : 0;
  Runs<float> runs(row);
  __m256 largest = LargestMagnitude(runs, 0, kLong ? depth : 0);
  for (int64_t first = 0; first < depth; first += group) {
    if (!kLong) largest = LargestMagnitude(runs, first, first + group);
    const __m256 gain = _mm256_set1_ps(kLargestCode) / largest;
    to = WriteGroup<kLong>(
        method, centre, group, 0,
        {largest[0] * (1.0F / kLargestCode), start, 0, 0},
        [&](int64_t i)
            JITKERN_BODY { return RoundRun(runs.At(first + i), gain); },
        to);
  }
}

inline void CopyCodes(const QuantProblem& problem, const SourceRow& row,
                      char* to) {
  const int shift = CodeShift(problem.method, row.type);
  const int64_t group = problem.shape.group;
  Runs<uint8_t> runs(row, static_cast<uint8_t>(shift));
  for (int64_t first = 0; first < problem.shape.depth; first += group) {
    const auto codes_at = [&](int64_t i) JITKERN_BODY {
      return _mm_loadu_si128(
                 reinterpret_cast<const __m128i*>(runs.At(first + i))) ^
             _mm_set1_epi8(static_cast<char>(shift));
    };
    to = WriteGroup<true>(problem.method, problem.layout->centre, group,
                          row.size - first < group ? row.size - first : group,
                          {row.scale, 0, 0, row.zero_point - shift}, codes_at,
                          to);
  }
}

inline void Quantize(const QuantProblem& problem, const SourceRow& row,
                     char* to) {
  if (row.type != DType::kF32) return CopyCodes(problem, row, to);
  switch (problem.layout->group) {
    case kRun:
      return QuantizeFloats<kRun>(problem, row, to);
    case kMaxGroup:
      return QuantizeFloats<kMaxGroup>(problem, row, to);
    default:
      return QuantizeFloats<kLongGroup>(problem, row, to);
  }
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_QUANT_QUANTIZE_H_
