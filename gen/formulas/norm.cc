#include "gen/formulas/norm.h"

#include "jit/math/statistics.h"

namespace jitkern::gen {
namespace {

// How many of the row's first elements the pivot is the mean of.
Integer PivotCount(Builder& b) {
  const Integer n = b.program().columns;
  return n.is_literal() ? math::PivotCount(n.literal)
                        : b.CeilQuotient(n, math::kPivotShare);
}

}  // namespace

Normalised NormaliseRow(Value x, Value eps) {
  Builder& b = x.builder();
  const Integer count = PivotCount(b);
  const Value pivot =
      b.AlongRow(ir::Op::kSumOf, x, count) * math::Reciprocal(b.Convert(count));
  const Value deviation = x - pivot;
  const Value sum = RowSum(deviation);
  const math::Moments<Value> moments(
      sum, RowSum(deviation * deviation),
      math::Reciprocal(b.Convert(b.program().columns)), eps);
  return {Fms(deviation, moments.gain, moments.shift), pivot + moments.drift,
          moments.variance};
}

}  // namespace jitkern::gen
