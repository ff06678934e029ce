// Without VNNI, vpmaddubsw multiplies unsigned codes of A by signed weights,
// and saturates each sum of two products to 16 bits. Few pairs of weights are
// large enough for that. They are listed when B is packed, and what their sums
// lose is added apart.
#ifndef JITKERN_JIT_QUANT_SATURATION_H_
#define JITKERN_JIT_QUANT_SATURATION_H_

#include <cstdint>

#include "jit/quant/layout.h"

namespace jitkern {

// No codes saturate two weights whose sum has at most this magnitude.
constexpr int kLargestSafePair = INT16_MAX / UINT8_MAX;
// So many rows of A are tested at once, in a copy on the stack.
constexpr int kTestedRows = 16;
// Of weights that have a list.
constexpr int kMaxTestedDepth = 4096;

struct LargePair {
  uint16_t index : 12;  // half its place in K
  uint16_t column : 4;  // in its panel
  int8_t weights[2];
};

// Panel i has the pairs from starts[i] to starts[i + 1].
struct LargePairs {
  const LargePair* pairs = nullptr;
  const int64_t* starts = nullptr;
};

// What saturation takes from the pair's sum in this row of A.
static inline int32_t LostSum(const LargePair& pair, const uint8_t* row) {
  const uint8_t* codes = row + 2 * pair.index;
  const int32_t sum = codes[0] * pair.weights[0] + codes[1] * pair.weights[1];
  if (sum > INT16_MAX) return sum - INT16_MAX;
  return sum < INT16_MIN ? sum - INT16_MIN : 0;
}

}  // namespace jitkern

#endif  // JITKERN_JIT_QUANT_SATURATION_H_
