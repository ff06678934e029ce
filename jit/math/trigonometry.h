// The sine and the cosine.
#ifndef JITKERN_JIT_MATH_TRIGONOMETRY_H_
#define JITKERN_JIT_MATH_TRIGONOMETRY_H_

#include <numbers>

#include "jit/math/coefficients.h"
#include "jit/math/exp.h"
#include "jit/math/rounding.h"

namespace jitkern::math {

// x - n pi, with pi in three parts.
template <class V>
JITKERN_INLINE V MinusMultipleOfPi(V x, V n) {
  x = Fnma(n, ByPrecision(x, 0x1.921fb6p+1, 0x1.921fb54442d18p+1), x);
  x = Fnma(n, ByPrecision(x, -0x1.777a5cp-24, 0x1.1a62633145c07p-53), x);
  return Fnma(n, ByPrecision(x, -0x1.ee59dap-49, -0x1.f1976b7ed8fbcp-109), x);
}

// sin(x + phase pi), for x >= 0 and a phase of 0 or 1/2. With
// x = (n - phase) pi + r, that is (-1)^n sin(r).
template <class V>
JITKERN_INLINE V ShiftedSine(V x, double phase) {
  constexpr double kInversePi = std::numbers::inv_pi;
  // For a large x the quotient is too coarse, so whole turns are taken first.
  const V turns = Round(x * (kInversePi / 2));
  x = IfLess(x, ByPrecision(x, 0x1p17, 0x1p46), x,
             MinusMultipleOfPi(x, turns + turns));
  const Rounded<V> n(Fma(x, kInversePi, phase), 1.0, 0);
  const V r = Clamp(MinusMultipleOfPi(x, n.value - phase), -1.62, 1.62);
  const V z = r * r;
  const V sine = Fma(r * z, Polynomial(z, kSineFloat, kSineDouble), r);
  return Xor(Clamp(sine, -1, 1), ShiftLeft(n.bits, IsDouble(x) ? 63 : 31));
}

template <class V>
JITKERN_INLINE V Sin(V x) {
  return Xor(ShiftedSine(Abs(x), 0), SignBit(x));
}

template <class V>
JITKERN_INLINE V Cos(V x) {
  return ShiftedSine(Abs(x), 0.5);
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_TRIGONOMETRY_H_
