// Exact arithmetic on arrays of integers. Sums and products wrap, and a bool is
// a u8 that is 0 or 1.
#ifndef JITKERN_JIT_INTEGERS_LOOPS_H_
#define JITKERN_JIT_INTEGERS_LOOPS_H_

#include <cstdint>

#include "jit/base/strided_copy.h"
#include "jitkern/tensor.h"

namespace jitkern {

enum class IntegerOp : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,  // towards 0; 0 where y is 0
  kNeg,
  kAbs,
  kMin,
  kMax,
  kPow,
  // These give bools.
  kLess,
  kLessEqual,
  kEqual,
  kNotEqual,
  // y where the bool x is set, and else z. They may have any type.
  kSelect,
  // Sets bits of DivisionFault in the one byte at `out`.
  kCheckDivision,
};

enum DivisionFault : uint8_t {
  kDivisionByZero = 1,
  kDivisionOverflow = 2,  // the lowest i32 or i64, by -1
};

// Dense arrays, of which `out` may be exactly one of the others.
using MapLoop = void (*)(const void* x, const void* y, const void* z, void* out,
                         int64_t count);

enum class IntegerReduction : uint8_t { kSum, kMean, kMin, kMax };

// Each element of the target comes from a line, which starts where a copy would
// have found that element.
struct ReductionArgs {
  StridedCopy lines;
  int64_t length;
  int64_t stride;  // along a line, in bytes
};
using ReductionLoop = void (*)(const ReductionArgs& args);

struct IntegerLoops {
  MapLoop (*map)(IntegerOp op, DType type);
  // To integers and bools, from those or from f32 or f64; and from i64 to f32
  // or f64. Integers wrap. Floats round towards 0 and saturate in 8 bits;
  // otherwise NaN, or what does not fit, gives the lowest integer.
  MapLoop (*conversion)(DType from, DType to);
  ReductionLoop (*reduction)(IntegerReduction reduction, DType type);
};

}  // namespace jitkern

#endif  // JITKERN_JIT_INTEGERS_LOOPS_H_
