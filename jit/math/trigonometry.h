// The sine and the cosine.
#ifndef JITKERN_JIT_MATH_TRIGONOMETRY_H_
#define JITKERN_JIT_MATH_TRIGONOMETRY_H_

#include <numbers>

#include "jit/math/coefficients.h"
#include "jit/math/exp.h"
#include "jit/math/half_turns.h"

namespace jitkern::math {

// Pi is very nearly the sum of parts 0, 1 and 2.
template <class V>
JITKERN_INLINE double PartOfPi(const V& x, int part) {
  constexpr double kFloats[] = {0x1.921fb6p+1, -0x1.777a5cp-24,
                                -0x1.ee59dap-49};
  constexpr double kDoubles[] = {0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53,
                                 -0x1.f1976b7ed8fbcp-109};
  return ByPrecision(x, kFloats[part], kDoubles[part]);
}

template <class V>
JITKERN_INLINE V NegatedIfOdd(V x, V parity) {
  return Xor(x, ShiftLeft(parity, IsDouble(x) ? 63 : 31));
}

// These two give the angle within about a quarter turn of 0 that has the sine
// of x + phase pi. With x = (n - phase) pi + r, that is (-1)^n r.
template <class V>
JITKERN_INLINE V ReduceSmallAngle(V x, double phase) {
  const Rounded<V> n(Fma(x, std::numbers::inv_pi, phase), 1.0, 0);
  const V multiple = phase == 0 ? n.value : n.value - phase;
  for (const int part : {0, 1, 2}) x = Fnma(multiple, PartOfPi(x, part), x);
  return NegatedIfOdd(x, n.bits);
}

template <class V>
JITKERN_INLINE V ReduceLargeAngle(V x, double phase) {
  const auto [fraction, lost, parity] = ToHalfTurns(x, phase);
  const V rest = Fma(fraction, PartOfPi(x, 1), lost * PartOfPi(x, 0));
  return NegatedIfOdd(Fma(fraction, PartOfPi(x, 0), rest), parity);
}

// sin(x + phase pi), for x >= 0 and a phase of 0 or 1/2.
template <class V>
JITKERN_INLINE V ShiftedSine(V x, double phase) {
  // From here on, the error of x / pi could take r out of the polynomial's
  // range.
  const double large = ByPrecision(x, 0x1p19, 0x1p48);
  const V small = ReduceSmallAngle(x, phase);
  const V r = IfUsuallyLess(x, large, small, ReduceLargeAngle(x, phase));
  const V z = r * r;
  return Clamp(Fma(r * z, Polynomial(z, kSineFloat, kSineDouble), r), -1, 1);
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
