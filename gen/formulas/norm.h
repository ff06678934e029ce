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

// The `sums_of` of jit/math/statistics.h, for rows where `measure` is not below
// `limit`.
inline auto SumsOfLargeRow(Value x, Value measure, Value limit) {
  return [=](Value scale, Value pivot) {
    Builder& b = x.builder();
    const Value deviation = Fms(x, scale, pivot);
    return math::DeviationSums<Value>{
        b.RareRowSum(deviation, measure, limit),
        b.RareRowSum(deviation * deviation, measure, limit)};
  };
}

inline Normalised NormaliseRow(Value x, Value eps) {
  Builder& b = x.builder();
  const Integer n = b.program().columns;
  const Integer count = n.is_literal() ? math::PivotCount(n.literal)
                                       : b.CeilQuotient(n, math::kPivotShare);
  const Value pivot =
      b.AlongRow(ir::Op::kSumOf, x, count) * math::Reciprocal(b.Convert(count));
  const Value deviation = x - pivot;
  const math::DeviationSums<Value> sums = {RowSum(deviation),
                                           RowSum(deviation * deviation)};
  const Value reciprocal_n = math::Reciprocal(b.Convert(n));
  const auto usual = math::MomentsAround(pivot, sums, reciprocal_n, eps);
  const Value magnitude = math::Magnitude(usual);
  const Value limit = math::LargeMagnitude(x);
  const auto large = math::LargeMoments(magnitude, reciprocal_n, eps,
                                        SumsOfLargeRow(x, magnitude, limit));
  using Moments = math::Moments<Value>;
  const auto choose = [&](Value Moments::*part) {
    return IfUsuallyLess(magnitude, limit, usual.*part, large.*part);
  };
  const Moments row = {choose(&Moments::pivot), choose(&Moments::drift),
                       choose(&Moments::variance), choose(&Moments::root)};
  return {Fms(x - row.pivot, row.Gain(), row.Shift()), row.Mean(),
          row.variance};
}

template <>
inline constexpr RowFormula kRowFormula<kLayerNorm> =
    [](Value x, Value eps) { return NormaliseRow(x, eps).value; };

template <>
inline constexpr RowFormula kRowFormula<kRMSNorm> = [](Value x, Value eps) {
  Builder& b = x.builder();
  const Value squares = RowSum(x * x);
  const Value n = b.Convert(b.program().columns);
  const Value usual = math::RmsGain(squares, n, eps);
  const Value large =
      math::LargeRmsGain(n, eps, SumsOfLargeRow(x, squares, math::kInfinity));
  return x * IfUsuallyLess(squares, math::kInfinity, usual, large);
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_FORMULAS_NORM_H_
