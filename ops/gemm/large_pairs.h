// Lists the pairs of jit/quant/saturation.h, and says when products gain by it.
#ifndef JITKERN_OPS_GEMM_LARGE_PAIRS_H_
#define JITKERN_OPS_GEMM_LARGE_PAIRS_H_

#include <cstdint>
#include <vector>

#include "jit/quant/saturation.h"
#include "jit/target/target.h"

namespace jitkern::internal {

struct Panels;

// By default no product multiplies in pairs.
struct LargePairList {
  LargePairs view() const { return {pairs.data(), starts.data()}; }

  // From so many rows on, pairs are faster than words.
  int64_t least_rows = INT64_MAX;
  std::vector<LargePair> pairs;
  std::vector<int64_t> starts;  // empty if the pairs are
};

// Of weights in kSignedLayout.
LargePairList ListLargePairs(const Panels& panels, const Target& target);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_LARGE_PAIRS_H_
