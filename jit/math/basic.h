// Small formulas that the others are built from.
#ifndef JITKERN_JIT_MATH_BASIC_H_
#define JITKERN_JIT_MATH_BASIC_H_

#include <cstddef>

#include "jit/math/primitives.h"

namespace jitkern::math {

constexpr double kInfinity = __builtin_inf();

// A longer sum goes in blocks of this many terms, to bound its rounding error.
constexpr int kLongestSum = 4096;
// The same where one lane takes all the terms.
constexpr int kLongestColumnSum = 512;

// Ends a block of a long sum: moves `partial` into `total`, and leaves in it
// what rounding lost, so that the error does not grow with the number of
// blocks.
template <class V>
JITKERN_INLINE void Carry(V& total, V& partial, V zero) {
  const V sum = total + partial;
  const V lost = partial - (sum - total);
  // NOLINTNEXTLINE(misc-redundant-expression): NaN where the sum is infinite.
  partial = IfUnordered(sum - sum, zero, zero, lost);
  total = sum;
}

// The constant that suits the precision of `x`.
template <class V>
JITKERN_INLINE double ByPrecision(const V& x, double for_float,
                                  double for_double) {
  return IsDouble(x) ? for_double : for_float;
}

template <class V>
JITKERN_INLINE int MantissaBits(const V& x) {
  return IsDouble(x) ? 52 : 23;
}

template <class V>
JITKERN_INLINE int ExponentBias(const V& x) {
  return IsDouble(x) ? 1023 : 127;
}

template <class V>
JITKERN_INLINE V Abs(V x) {
  return AndNot(-0.0, x);
}

template <class V>
JITKERN_INLINE V SignBit(V x) {
  return And(x, -0.0);
}

// Two correctly rounded steps, so the same bits on every CPU.
template <class V>
JITKERN_INLINE V Rsqrt(V x) {
  return 1.0 / Sqrt(x);
}

// Here and in Clamp, x is the operand that a NaN survives in.
template <class V>
JITKERN_INLINE V Relu(V x) {
  return Max(0.0, x);
}

template <class V>
JITKERN_INLINE V Clamp(V x, double low, double high) {
  return Min(high, Max(low, x));
}

// Horner's rule, with the coefficients lowest first and times `scale`.
template <class V, size_t kTerms>
JITKERN_INLINE V Polynomial(V x, const double (&coefficients)[kTerms],
                            double scale = 1) {
  V sum = scale * coefficients[kTerms - 1];
  JITKERN_UNROLL
  for (size_t i = 2; i <= kTerms; ++i) {
    sum = Fma(sum, x, scale * coefficients[kTerms - i]);
  }
  return sum;
}

template <class V, size_t kFloatTerms, size_t kDoubleTerms>
JITKERN_INLINE V Polynomial(V x, const double (&for_float)[kFloatTerms],
                            const double (&for_double)[kDoubleTerms],
                            double scale = 1) {
  return IsDouble(x) ? Polynomial(x, for_double, scale)
                     : Polynomial(x, for_float, scale);
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_BASIC_H_
