// LayerNorm and RMSNorm.
#ifndef JITKERN_GEN_FORMULAS_NORM_H_
#define JITKERN_GEN_FORMULAS_NORM_H_

#include "gen/formulas/row_formula.h"
#include "jit/math/statistics.h"

namespace jitkern::gen {

struct Normalised {
  Value value;  // (x - mean) / sqrt(variance + eps)
  Value mean;
  Value variance;
};

inline Normalised NormaliseRow(Value x, Value eps) {
  Builder& b = x.builder();
  const Integer n = b.program().columns;
  const Integer count = n.is_literal() ? math::PivotCount(n.literal)
                                       : b.CeilQuotient(n, math::kPivotShare);
  const Value pivot =
      b.AlongRow(ir::Op::kSumOf, x, count) * math::Reciprocal(b.Convert(count));
  const Value deviation = x - pivot;
  const Value sum = RowSum(deviation);
  const math::Moments<Value> moments(sum, RowSum(deviation * deviation),
                                     math::Reciprocal(b.Convert(n)), eps);
  return {Fms(deviation, moments.gain, moments.shift), pivot + moments.drift,
          moments.variance};
}

template <>
inline constexpr RowFormula kRowFormula<kLayerNorm> =
    [](Value x, Value eps) { return NormaliseRow(x, eps).value; };

template <>
inline constexpr RowFormula kRowFormula<kRMSNorm> = [](Value x, Value eps) {
  Builder& b = x.builder();
  return x * math::RmsGain(RowSum(x * x), b.Convert(b.program().columns), eps);
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_FORMULAS_NORM_H_
