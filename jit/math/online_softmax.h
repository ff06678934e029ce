// A softmax that takes its scores a block at a time. Each row keeps its peak,
// the largest score so far, and the total of its weights under that peak.
#ifndef JITKERN_JIT_MATH_ONLINE_SOFTMAX_H_
#define JITKERN_JIT_MATH_ONLINE_SOFTMAX_H_

#include "jit/math/exp.h"

namespace jitkern::math {

// e^(score - peak) in float: exactly 1 at the peak, and 0 below the normal
// range. It has no headroom, which would overflow in a product with V.
template <class V>
JITKERN_INLINE V WeightUnder(V peak, V score) {
  const int bias = ExponentBias(score);
  const V x = Max(-bias * kLn2, score - peak);
  const Rounded<V> n(x, kLog2E, bias);
  const V r = Fms(x, kLog2E, n.value);
  return Fma(Polynomial(r, kExp2Float), r, 1.0) * n.Power();
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_ONLINE_SOFTMAX_H_
