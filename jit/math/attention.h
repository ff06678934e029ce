// The arithmetic of attention, apart from its reductions.
#ifndef JITKERN_JIT_MATH_ATTENTION_H_
#define JITKERN_JIT_MATH_ATTENTION_H_

#include "jit/math/basic.h"

namespace jitkern::math {

// A coordinate of a point that is rotated, from the same coordinate of that
// point as it is and after a quarter turn.
template <class V>
JITKERN_INLINE V Rotate(V x, V turned, V cos, V sin) {
  return Fma(x, cos, turned * sin);
}

// What a masked softmax subtracts. It is finite, so that in a row of nothing
// but -infinity every weight is 0 rather than NaN.
template <class V>
JITKERN_INLINE V MaskedPeak(V max) {
  return Max(-ByPrecision(max, __FLT_MAX__, __DBL_MAX__), max);
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_ATTENTION_H_
