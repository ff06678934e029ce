// A formula is a template over a value type V. In more/ that type executes
// these primitives, and in gen/ it records them; both then give the same bits.
// A literal converts to V, rounded to V's precision.
//
//   a + b, a - b, a * b, a / b, Sqrt(a)
//   Fma(a, b, c), Fms, Fnma       a*b + c, a*b - c, c - a*b, rounded once
//   Min(a, b), Max(a, b)          b if either is NaN, or if both are zero
//   IfLess(a, b, yes, no), IfLessOrEqual, IfEqual, IfUnordered
//   IfUsuallyLess(a, b, yes, no)  IfLess, but `no` costs nothing until a lane
//                                 needs it; only in gen/
//   And(a, b), Or, Xor, AndNot    on the bits; AndNot is ~a & b
//   AddBits(a, b), SubBits        on the bits, as integers that wrap
//   ShiftLeft(a, n), ShiftRight   on the bits, bringing in zeros
//   Lookup(table, a)              by the low three bits of a; float only
//   Ldexp(a, b)                   a * 2^floor(b); only where HasLdexp(a)
//   TurnPairs(a)                  each two columns (p, q) become (-q, p)
//   IsDouble(a), HasLdexp(a)      facts about V, not about the value
#ifndef JITKERN_JIT_MATH_PRIMITIVES_H_
#define JITKERN_JIT_MATH_PRIMITIVES_H_

#include <cstdint>

// For formulas: in more/, their vectors must stay in registers across calls.
#if defined(__OPTIMIZE__) && defined(JITKERN_ISA)
#define JITKERN_INLINE [[gnu::always_inline]] inline
#define JITKERN_UNROLL _Pragma("GCC unroll 32")
#else
#define JITKERN_INLINE inline
#define JITKERN_UNROLL
#endif

namespace jitkern::math {

struct Table {
  bool operator==(const Table&) const = default;

  uint32_t bits[8];
};

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_PRIMITIVES_H_
