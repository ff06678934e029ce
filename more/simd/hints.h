// What the compiler must be told to make good loops.
#ifndef JITKERN_MORE_SIMD_HINTS_H_
#define JITKERN_MORE_SIMD_HINTS_H_

#include "jit/math/primitives.h"

namespace jitkern::more {
namespace {

// An array of vectors stays in registers only if every function that it passes
// through is inlined, and every loop over it unrolled. These are JITKERN_INLINE
// for a lambda, and a loop of `i` from 0 up to the constant `count`.
#define JITKERN_BODY __attribute__((always_inline))
#define JITKERN_FOR(i, count) \
  _Pragma("GCC unroll 16") for (int i = 0; i < (count); ++i)

// Hides how an index or a pointer was computed. Otherwise GCC strength-reduces
// each address that depends on it, and runs out of registers.
template <class Place>
JITKERN_INLINE void HideFromOptimizer(Place& place) {
  asm("" : "+r"(place));
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_SIMD_HINTS_H_
