// The arithmetic of convolutions and pooling, beside their products.
#ifndef JITKERN_JIT_MATH_WINDOWS_H_
#define JITKERN_JIT_MATH_WINDOWS_H_

#include "jit/math/basic.h"

namespace jitkern::math {

template <class V>
JITKERN_INLINE V MaxOrNan(V a, V b) {
  return IfUnordered(a, a, a, Max(a, b));
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_WINDOWS_H_
