// The natural logarithm.
#ifndef JITKERN_JIT_MATH_LOG_H_
#define JITKERN_JIT_MATH_LOG_H_

#include "jit/math/basic.h"
#include "jit/math/coefficients.h"
#include "jit/math/exp.h"

namespace jitkern::math {

// A positive x as 2^n (1 + f), with 1 + f within a factor of sqrt(2) of 1.
template <class V>
struct NearOne {
  JITKERN_INLINE explicit NearOne(V x) {
    const double min_normal = ByPrecision(x, 0x1p-126, 0x1p-1022);
    const V normal = IfLess(x, min_normal, x * 0x1p64, x);
    // The exponent field of this is n, with its bias.
    const V rounded = AddBits(SubBits(normal, 0x1.6a09e6p-1), 1.0);
    f = AddBits(SubBits(normal, And(rounded, kInfinity)), 1.0) - 1.0;
    // An integer in the low bits of this number's mantissa is added to it.
    const double carrier = ByPrecision(x, 0x1p23, 0x1p52);
    const double offset = carrier + ExponentBias(x);
    n = Or(ShiftRight(rounded, MantissaBits(x)), carrier) -
        IfLess(x, min_normal, V(offset + 64), V(offset));
  }

  V f = 0.0;
  V n = 0.0;
};

// The logarithm of any x, given that of a positive and finite one.
template <class V>
JITKERN_INLINE V WithLogLimits(V x, V finite) {
  return IfLess(V(0.0), x, IfLess(x, kInfinity, finite, x),
                IfEqual(x, 0.0, V(-kInfinity), V(__builtin_nan(""))));
}

// With s = f / (2 + f), log(1 + f) is odd in s, and its first term 2 s is
// f - s f.
template <class V>
JITKERN_INLINE V Log(V x) {
  const auto [f, n] = NearOne<V>(x);
  const V s = f / (f + 2.0);
  const V z = s * s;
  const V slope = Fnma(z, Polynomial(z, kLogFloat, kLogDouble), f);
  const V rest = f - Fms(s, slope, n * Ln2Low(x));
  return WithLogLimits(x, Fma(n, Ln2High(x), rest));
}

// log(1 + x), which keeps the digits of an x that the sum would round away.
template <class V>
JITKERN_INLINE V LogOfOnePlus(V x) {
  const V sum = x + 1.0;
  return Log(sum) + (x - (sum - 1.0)) / sum;
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_LOG_H_
