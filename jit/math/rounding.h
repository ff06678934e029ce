// Rounding to whole numbers, and to narrower floating-point types.
#ifndef JITKERN_JIT_MATH_ROUNDING_H_
#define JITKERN_JIT_MATH_ROUNDING_H_

#include <cmath>

#include "jit/math/basic.h"

namespace jitkern::math {

// Ties go to the even one. From `whole` on, every number is whole already.
template <class V>
JITKERN_INLINE V Round(V x) {
  const double whole = ByPrecision(x, 0x1p23, 0x1p52);
  const V a = Abs(x);
  return Or(IfLess(a, whole, (a + whole) - whole, a), SignBit(x));
}

template <class V>
JITKERN_INLINE V Floor(V x) {
  const V nearest = Round(x);
  return IfLess(x, nearest, nearest - 1.0, nearest);
}

template <class V>
JITKERN_INLINE V Ceil(V x) {
  return Xor(Floor(Xor(x, -0.0)), -0.0);
}

template <class V>
JITKERN_INLINE V Truncate(V x) {
  return Or(Floor(Abs(x)), SignBit(x));
}

// The nearest number of a type with fewer bits of mantissa. Adding a large
// enough power of two pushes the others out.
template <class V>
JITKERN_INLINE V RoundToType(V x, int mantissa_bits, int exponent_bias) {
  const double beyond = std::ldexp(1.0, exponent_bias + 1);
  // A large number is scaled down, so that its power of two does not overflow.
  const V scale = IfLess(Abs(x), 0x1p64, V(1.0), V(0x1p-32));
  const V a = Min(beyond, Abs(x)) * scale;
  const V unit =
      Min(0x1p96, Max(std::ldexp(1.0, 1 - exponent_bias), And(a, kInfinity)));
  const V shifter = unit * std::ldexp(1.0, MantissaBits(x) - mantissa_bits);
  const V rounded = ((a + shifter) - shifter) / scale;
  return Or(IfLessOrEqual(V(beyond), rounded, V(kInfinity), rounded),
            SignBit(x));
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_ROUNDING_H_
