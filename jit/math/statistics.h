// The arithmetic of norms and pools, apart from their sums.
#ifndef JITKERN_JIT_MATH_STATISTICS_H_
#define JITKERN_JIT_MATH_STATISTICS_H_

#include <cfloat>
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

// Over a row, of the deviations from a pivot.
template <class V>
struct DeviationSums {
  V plain;
  V squared;
};

template <class V>
struct Moments {
  JITKERN_INLINE V Mean() const { return pivot + drift; }
  // (x - pivot) * Gain() - Shift() is the normalised value.
  JITKERN_INLINE V Gain() const { return 1.0 / root; }
  JITKERN_INLINE V Shift() const { return drift * Gain(); }

  V pivot;
  V drift;  // the mean, less the pivot
  V variance;
  V root;  // of variance + eps
};

template <class V>
JITKERN_INLINE Moments<V> MomentsAround(V pivot, const DeviationSums<V>& sums,
                                        V reciprocal_n, V eps) {
  const V drift = sums.plain * reciprocal_n;
  const V variance = Relu(Fnma(drift, drift, sums.squared * reciprocal_n));
  return {pivot, drift, variance, Sqrt(variance + eps)};
}

// What RMSNorm multiplies a row by.
template <class V>
JITKERN_INLINE V RmsGain(V sum_of_squares, V n, V eps) {
  return Rsqrt(Fma(sum_of_squares, Reciprocal(n), eps));
}

// The rest is for large rows, whose squares may overflow. They are summed again
// by `sums_of(scale, pivot)`, which gives the DeviationSums of x scale - pivot.

// A row is large for LayerNorm unless this is below LargeMagnitude(). From
// there on, the pivot's rounding error would also swamp the epsilon of a
// constant row.
template <class V>
JITKERN_INLINE V Magnitude(const Moments<V>& moments) {
  return Fma(moments.pivot, moments.pivot, moments.variance);
}
template <class V>
JITKERN_INLINE double LargeMagnitude(const V& x) {
  return ByPrecision(x, 0x1p48, 0x1p106);
}

// Keeps the sum of any 2^31 squares finite.
template <class V>
JITKERN_INLINE double ShrinkFactor(const V& x) {
  return ByPrecision(x, 0x1p-84, 0x1p-532);
}

// For a row whose sum of squares is not finite.
template <class V, class SumsOf>
JITKERN_INLINE V LargeRmsGain(V n, V eps, SumsOf sums_of) {
  const V scale = ShrinkFactor(n);
  return RmsGain(sums_of(scale, V(0.0)).squared, n, eps * scale * scale) *
         scale;
}

template <class V, class SumsOf>
JITKERN_INLINE Moments<V> LargeMoments(V magnitude, V reciprocal_n, V eps,
                                       SumsOf sums_of) {
  const V scale = IfLess(magnitude, kInfinity, 1.0, ShrinkFactor(eps));
  // The second round finds a constant row's value exactly.
  V pivot = sums_of(scale, V(0.0)).plain * reciprocal_n;
  pivot = Fma(sums_of(scale, pivot).plain, reciprocal_n, pivot);
  const DeviationSums<V> sums = sums_of(scale, pivot);
  const V least = ByPrecision(eps, 0x1p-126, 0x1p-1022);
  const Moments<V> scaled =
      MomentsAround(pivot, sums, reciprocal_n, Max(least, eps * scale * scale));
  // Where x - pivot might overflow, the spread is too wide to need a pivot.
  const V half_range = ByPrecision(eps, 0x1p127, 0x1p1023);
  const V kept = IfLess(Sqrt(sums.squared), half_range * scale, pivot, 0.0);
  // Rounding may take the root of the very largest numbers past them.
  const V largest = ByPrecision(eps, FLT_MAX, DBL_MAX);
  return {kept / scale, ((pivot - kept) + scaled.drift) / scale,
          scaled.variance / scale / scale, Min(largest, scaled.root / scale)};
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_STATISTICS_H_
