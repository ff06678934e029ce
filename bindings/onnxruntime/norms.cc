// Reductions, softmaxes and norms.
#include <string_view>

#include "operators.h"

namespace jitkern::onnx {
namespace {

// `name` is the reduction of `terms`.
Value Reduce(Source& x, const char* name, Value terms) {
  const std::vector<int64_t> axes =
      x.Ints("axes", 1).value_or(std::vector<int64_t>());
  const int64_t keeps = x.Int("keepdims", 1);
  if (x.Int("noop_with_empty_axes", 0) != 0 && axes.empty()) return terms;
  return Op(name, {terms}, {{"axes", Text(axes)}, {"keepdims", keeps}});
}

Values Plain(Source& x, const char* name) { return {Reduce(x, name, x[0])}; }
Values ReduceL1(Source& x, const char*) {
  return {Reduce(x, "reduce_sum", Op("abs", {x[0]}))};
}
Values ReduceSumSquare(Source& x, const char*) {
  return {Reduce(x, "reduce_sum", x[0] * x[0])};
}
Values ReduceL2(Source& x, const char*) {
  return {Op("sqrt", ReduceSumSquare(x, ""))};
}

Values ArgExtreme(Source& x, const char* name) {
  return {Cast(Op(name, {x[0]},
                  {{"axis", x.Int("axis", 0)},
                   {"keepdims", x.Int("keepdims", 1) != 0},
                   {"last", x.Int("select_last_index", 0) != 0}}),
               DType::kI64)};
}

Values CumSum(Source& x, const char* name) {
  return {Op(name, x.All(),
             {{"exclusive", x.Int("exclusive", 0)},
              {"reverse", x.Int("reverse", 0)}})};
}

// The axes from `axis` on, as one.
Value Rows(Value x, int64_t axis) {
  const int rank = x.rank();
  Require(axis >= -rank && axis < rank, "its axis is out of range");
  const int64_t first = axis < 0 ? axis + rank : axis;
  if (first == rank - 1) return x;
  Values sizes(first, Value(0));
  sizes.emplace_back(-1);
  return Reshape(x, sizes);
}

Value ShapedLike(Value y, Value x) {
  return y.rank() == x.rank()
             ? y
             : Op("reshape", {y, Op("shape", {x})}, {{"allowzero", true}});
}

Values Softmax(Source& x, const char* name) {
  if (x.version() >= 13)
    return {Op(name, {x[0]}, {{"axis", x.Int("axis", -1)}})};
  return {ShapedLike(Op(name, {Rows(x[0], x.Int("axis", 1))}), x[0])};
}

Values Norm(Source& x, const char* name) {
  x.Ignore("stash_type");
  const int64_t axis = x.Int("axis", -1);
  const double epsilon = x.Float("epsilon", 1e-5F);
  const Value rows = Rows(x[0], axis);
  const Value scaled =
      ShapedLike(Op(name, {rows}, {{"epsilon", epsilon}}), x[0]) * x[1];
  const Value y = x.Has(2) ? scaled + x[2] : scaled;
  if (!x.Wants(1) && !x.Wants(2)) return {y};
  Require(std::string_view(name) == "layer_norm",
          "jitkern lacks one of its optional outputs");
  const Value wide = Cast(rows, DType::kF32);
  const Value mean = Op("row_mean", {wide});
  const Value gain =
      Op("rsqrt", {Op("row_mean", {(wide - mean) * (wide - mean)}) + epsilon});
  Values sizes(rows.rank() - 1, 0);
  sizes.resize(x[0].rank(), 1);
  return {y, Reshape(mean, sizes), Reshape(gain, sizes)};
}

// Of the input plus a residual, and perhaps a bias.
Values SkipNorm(Source& x, const char* name) {
  Require(!x.Wants(1) && !x.Wants(2),
          "jitkern lacks one of its optional outputs");
  const bool shifts = std::string_view(name) == "layer_norm";
  const size_t bias = shifts ? 4 : 3;
  const Value sum = (x.Has(bias) ? x[0] + x[bias] : x[0]) + x[1];
  const Value y =
      Op(name, {sum}, {{"epsilon", x.Float("epsilon", 1e-12F)}}) * x[2];
  return {shifts && x.Has(3) ? y + x[3] : y, y, y, sum};
}

Values InstanceNorm(Source& x, const char* name) {
  return {Op(name, x.All(), {{"epsilon", x.Float("epsilon", 1e-5F)}})};
}

Values GroupNorm(Source& x, const char* name) {
  x.Ignore("stash_type");
  return {Op(name, x.All(),
             {{"groups", x.Int("num_groups", 0)},
              {"epsilon", x.Float("epsilon", 1e-5F)}})};
}

constexpr OperatorEntry kNormEntries[] = {
    {"ArgMax", ArgExtreme, "arg_max"},
    {"ArgMin", ArgExtreme, "arg_min"},
    {"CumSum", CumSum, "cumsum"},
    {"ReduceMax", Plain, "reduce_max"},
    {"ReduceMean", Plain, "reduce_mean"},
    {"ReduceMin", Plain, "reduce_min"},
    {"ReduceSum", Plain, "reduce_sum"},
    {"ReduceL1", ReduceL1},
    {"ReduceL2", ReduceL2},
    {"ReduceSumSquare", ReduceSumSquare},
    {"Softmax", Softmax, "softmax"},
    {"LogSoftmax", Softmax, "log_softmax"},
    {"GroupNormalization", GroupNorm, "group_norm"},
    {"InstanceNormalization", InstanceNorm, "instance_norm"},
    {"LayerNormalization", Norm, "layer_norm"},
    {"RMSNormalization", Norm, "rms_norm"},
    {"SimplifiedLayerNormalization", Norm, "rms_norm"},
    {"com.microsoft.SkipLayerNormalization", SkipNorm, "layer_norm"},
    {"com.microsoft.SkipSimplifiedLayerNormalization", SkipNorm, "rms_norm"},
};

}  // namespace

std::span<const OperatorEntry> NormEntries() { return kNormEntries; }

}  // namespace jitkern::onnx
