// x to the power of y.
#ifndef JITKERN_JIT_MATH_POWER_H_
#define JITKERN_JIT_MATH_POWER_H_

#include "jit/math/exp.h"
#include "jit/math/log.h"
#include "jit/math/rounding.h"

namespace jitkern::math {

// e^(y log a) for a >= 0. The exponential magnifies an error in its argument,
// so each `_low` holds what rounding took from its namesake.
template <class V>
JITKERN_INLINE V PowOfMagnitude(V a, V y) {
  const auto [f, n] = NearOne<V>(a);
  const V s = f / (f + 2.0);
  const V s_low = Fnma(s, f, Fnma(s, 2.0, f)) / (f + 2.0);
  const V z = s * s;
  const V octaves = n * Ln2High(a);
  const V octaves_low = Fma(n, Ln2Low(a), Fms(n, Ln2High(a), octaves));
  const V head = Fma(s, 2.0, octaves);
  const V head_low = Fma(s, 2.0, octaves - head);
  const V tail = Fma(s * z, Polynomial(z, kLogFloat, kLogDouble),
                     Fma(s_low, Fma(z, 2.0, 2.0), octaves_low + head_low));
  const V log = head + tail;
  const V log_low = tail - (log - head);

  const V power = y * WithLogLimits(a, log);
  const V power_low = Fma(y, log_low, Fms(y, log, power));
  return Exp(power) * IfLess(Abs(power), 1000.0, power_low + 1.0, V(1.0));
}

// With the special cases of C's pow.
template <class V>
JITKERN_INLINE V Pow(V x, V y) {
  const V a = Abs(x);
  const V magnitude = IfEqual(a, 1.0, V(1.0), PowOfMagnitude(a, y));
  const V half = y * 0.5;
  const V of_whole =
      IfEqual(Round(half), half, magnitude, Or(magnitude, SignBit(x)));
  const V of_negative = IfEqual(a, kInfinity, magnitude, V(__builtin_nan("")));
  const V of_fraction = IfLess(x, 0.0, of_negative, magnitude);
  return IfEqual(y, 0.0, V(1.0), IfEqual(Round(y), y, of_whole, of_fraction));
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_POWER_H_
