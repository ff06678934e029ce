// The formulas that go by the name of attention. They differ only where a value
// is not finite, or a query sees no key.
#ifndef JITKERN_JIT_ATTENTION_FORMULA_H_
#define JITKERN_JIT_ATTENTION_FORMULA_H_

#include <cstdint>

#include "jitkern/attention.h"

namespace jitkern::attention {

enum class Softmax : uint8_t {
  // A mask of -infinity hides a key, which then need not be read. A query that
  // sees no key gives zeros.
  kHiding,
  // In the others a mask is only added, so a NaN under it spreads.
  kMasked,   // a query that sees no key has weights of 0
  kPlain,    // such a query's are NaN
  kGuarded,  // all weights that would be NaN are 0
};

struct Formula {
  Softmax softmax = Softmax::kHiding;
  // Optional. Where it is 0, the score becomes 0 before the mask is added. So
  // the mask replaces it.
  const float* keep = nullptr;
  HeadStrides keep_strides = {};
};

}  // namespace jitkern::attention

#endif  // JITKERN_JIT_ATTENTION_FORMULA_H_
