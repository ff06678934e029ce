// The arithmetic of norms and pools, apart from their sums.
#ifndef JITKERN_JIT_MATH_STATISTICS_H_
#define JITKERN_JIT_MATH_STATISTICS_H_

#include <cstdint>

#include "jit/base/arithmetic.h"
#include "jit/math/basic.h"
#include "jitkern/kernel_types.h"

namespace jitkern::math {

// 1 / count, or 1 where there is nothing to count and the sum is 0.
template <class V>
JITKERN_INLINE V Reciprocal(V count) {
  return 1.0 / Max(1.0, count);
}

template <class V>
JITKERN_INLINE V PoolFactor(SeqPoolType type, V height) {
  return Reciprocal(type == kSqrt ? Sqrt(height) : height);
}

// LayerNorm sums deviations from a pivot, the mean of the row's first eighth or
// more. That is within sqrt(7) standard deviations of the true mean whatever
// the data, so the variance loses at most 3 bits, and one full pass is saved.
constexpr int kPivotShare = 8;

// At least that share of n, in whole vectors.
static constexpr int64_t PivotCount(int64_t n) {
  const int64_t count = RoundUp(CeilDiv(n, kPivotShare), 16);
  return count < n ? count : n;
}

template <class V>
struct Moments {
  // From the sums of the deviations and of their squares.
  JITKERN_INLINE Moments(V sum, V sum_of_squares, V reciprocal_n, V eps)
      : drift(sum * reciprocal_n),
        variance(Relu(Fnma(drift, drift, sum_of_squares * reciprocal_n))),
        gain(Rsqrt(variance + eps)),
        shift(drift * gain) {}

  V drift;  // the mean, less the pivot
  V variance;
  V gain;  // deviation * gain - shift is the normalised value
  V shift;
};

// What RMSNorm multiplies a row by.
template <class V>
JITKERN_INLINE V RmsGain(V sum_of_squares, V n, V eps) {
  return Rsqrt(Fma(sum_of_squares, Reciprocal(n), eps));
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_STATISTICS_H_
