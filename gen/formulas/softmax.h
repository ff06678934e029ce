// The softmax of a row, or of a column if the program walks down columns.
#ifndef JITKERN_GEN_FORMULAS_SOFTMAX_H_
#define JITKERN_GEN_FORMULAS_SOFTMAX_H_

#include <optional>

#include "gen/formulas/row_formula.h"
#include "jit/math/attention.h"
#include "jit/math/exp.h"
#include "jit/math/log.h"
#include "jit/math/statistics.h"

namespace jitkern::gen {

struct SoftmaxOptions {
  // Whether scores that are all -infinity give zeros, and not NaN.
  bool masked = false;
  // Holds the exponentials, so that the last pass need not compute them again.
  std::optional<Stream> stash = std::nullopt;
};

inline Value Softmax(Value score, const SoftmaxOptions& options) {
  Builder& b = score.builder();
  Value peak = b.Reduce(ir::Op::kFastMaxOf, score);
  if (options.masked) peak = math::MaskedPeak(peak);
  Value weight = math::SoftmaxWeight(score - peak);
  if (options.stash) weight = b.Stash(*options.stash, weight);
  const Value sum = b.Reduce(ir::Op::kSumOf, weight);
  return weight * (options.masked ? math::Reciprocal(sum) : 1.0 / sum);
}

template <>
inline constexpr RowFormula kRowFormula<kSoftmax> =
    [](Value x, Value) { return Softmax(x, {}); };

template <>
inline constexpr RowFormula kRowFormula<kLogSoftmax> = [](Value x, Value) {
  Builder& b = x.builder();
  const Value shifted = x - b.Reduce(ir::Op::kFastMaxOf, x);
  // The largest entry's 1 stays out of the sum, lest it swamp the others.
  const Value others =
      b.Reduce(ir::Op::kSumOf, IfEqual(shifted, 0.0, 0.0, math::Exp(shifted)));
  const Value ties =
      b.Reduce(ir::Op::kSumOf, IfEqual(shifted, 0.0, 1.0, 0.0)) - 1.0;
  return shifted - math::LogOfOnePlus(others + ties);
};

// Of the scores, once they are scaled and masked.
template <>
inline constexpr RowFormula kRowFormula<kMaskedSoftmax> =
    [](Value x, Value) { return Softmax(x, {.masked = true}); };

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_FORMULAS_SOFTMAX_H_
