// The error function.
#ifndef JITKERN_JIT_MATH_ERF_H_
#define JITKERN_JIT_MATH_ERF_H_

#include "jit/math/basic.h"
#include "jit/math/coefficients.h"
#include "jit/math/exp.h"

namespace jitkern::math {

// A polynomial below 1. From there on 1 - erfc, where nothing cancels; the
// logarithm of erfc is smooth, and at its end the result has rounded to 1.
template <class V>
JITKERN_INLINE V Erf(V x) {
  const V a = Abs(x);
  const V z = a * a;
  const V near = Fma(a, Polynomial(z, kErfFloat, kErfDouble), a);

  const V t = Min(ByPrecision(x, 4, 6), a) - 1.0;
  const V exponent = Polynomial(t, kErfcFloat, kErfcDouble);
  const Rounded<V> n(exponent, 1.0, ExponentBias(x));
  const V r = exponent - n.value;
  const V fraction = Fma(Polynomial(r, kExp2Float, kExp2Double), r, 1.0);
  const V far = Fnma(n.Power(), fraction, 1.0);
  return Or(IfLess(a, 1.0, near, far), SignBit(x));
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_ERF_H_
