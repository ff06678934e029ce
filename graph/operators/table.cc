#include "graph/operators/table.h"

#include <algorithm>
#include <array>

#include "graph/model/fusable.h"
#include "graph/model/narrow_floats.h"
#include "graph/operators/group_norm.h"
#include "graph/operators/indexing.h"
#include "graph/operators/movement.h"
#include "graph/operators/products.h"
#include "graph/operators/recurrent.h"
#include "graph/operators/reductions.h"
#include "graph/operators/resize.h"
#include "graph/operators/windows.h"
#include "helper/catalog/name.h"
#include "jit/base/narrow_float.h"

namespace jitkern::graph {
namespace {

using catalog::Name;
using enum Opcode;

Results Plain(const Arguments& a) {
  return {AddFusable(a.model(), a.use().row->op, a.use().inputs)};
}

Results Swapped(const Arguments& a) {
  return {
      AddFusable(a.model(), a.use().row->op, {a.inputs()[1], a.inputs()[0]})};
}

Results Divide(const Arguments& a) {
  const int x = a.inputs()[0];
  const int y = a.inputs()[1];
  const Model& model = a.model();
  const bool checks = a.Flag("checked") && !(IsFloating(model[x].dtype) &&
                                             IsFloating(model[y].dtype));
  return {AddFusable(
      a.model(),
      {.op = kDiv, .inputs = {x, y}, .code = checks ? kCheckedDivision : 0})};
}

Results Clip(const Arguments& a) {
  int x = a.inputs()[0];
  for (const auto& [name, op] : {std::pair("min", kMax), {"max", kMin}}) {
    if (const auto bound = a.Operand(name))
      x = AddFusable(a.model(), op, {x, *bound});
  }
  return {x};
}

Results Sign(const Arguments& a) {
  Model& model = a.model();
  const auto apply = [&](Opcode op, int x, int y) {
    return AddFusable(model, op, {x, y});
  };
  int x = a.inputs()[0];
  const DType dtype = model[x].dtype;
  // A float keeps the sign of an i32, and its kernel makes only one pass.
  if (dtype == DType::kI32) x = Cast(model, x, DType::kF32);
  if (!IsFloating(model[x].dtype)) {
    const int capped = apply(kMin, x, model.Number(1));
    if (dtype == DType::kU8 || dtype == DType::kBool) return {capped};
    return {apply(kMax, capped, model.Number(-1))};
  }
  const int zero = model.Number(0);
  const int is_above = apply(kLess, zero, x);
  const int is_below = apply(kLess, x, zero);
  if (dtype == DType::kI32)
    return {Cast(model, apply(kSub, is_above, is_below), dtype)};
  const int zero_or_nan = AddFusable(model, kAbs, {x});
  const int otherwise =
      AddFusable(model, kSelect, {is_below, model.Number(-1), zero_or_nan});
  return {AddFusable(model, kSelect, {is_above, model.Number(1), otherwise})};
}

// With t = tanh(x / 2), exp(x) - 1 is 2 t / (1 - t), which does not cancel.
Results Elu(const Arguments& a) {
  Model& model = a.model();
  const auto apply = [&](Opcode op, int x, int y) {
    return AddFusable(model, op, {x, y});
  };
  const int x = a.inputs()[0];
  const int t = Activate(model, kVTanh, apply(kMul, x, model.Number(0.5)));
  const int below =
      apply(kDiv, apply(kMul, t, model.Number(2 * a.Real("alpha", 1))),
            apply(kSub, model.Number(1), t));
  return {
      AddFusable(model, kSelect, {apply(kLess, x, model.Number(0)), below, x})};
}

Results CastTo(const Arguments& a) {
  Model& model = a.model();
  const DType dtype = a.Type("to");
  if (a.Flag("rounds", true) || !IsNarrowFloat(dtype))
    return {Cast(model, a.inputs()[0], dtype)};
  return {Narrowed(model, Cast(model, a.inputs()[0], DType::kF32), dtype)};
}

// For an operator that copies elements. If some are not rounded yet, it copies
// floats.
template <Results (*kAddNodes)(const Arguments&)>
Results Unrounding(const Arguments& a) {
  Model& model = a.model();
  Application use = a.use();
  const auto deferred = std::ranges::find_if(use.inputs, [&](int input) {
    return Unrounded(model, input).has_value();
  });
  if (deferred == use.inputs.end()) return kAddNodes(a);
  const DType dtype = model[*deferred].dtype;
  for (int& input : use.inputs) {
    if (IsNumber(model[input]) || !IsFloating(model[input].dtype)) continue;
    if (model[input].dtype != dtype) a.Refuse("the dtypes differ");
    input = Widened(model, input);
  }
  return {Narrowed(model, kAddNodes({model, use})[0], dtype)};
}

// clang-format off
constexpr OperatorRow kRows[] = {
  {"add", "x, y", "", "x + y.", Plain, kAdd, "+"},
  {"sub", "x, y", "", "x - y.", Plain, kSub, "-"},
  {"mul", "x, y", "", "x * y.", Plain, kMul, "*"},
  {"div", "x, y", "checked", "x / y. Integers round towards 0. Where y is 0 they give 0 or, if checked, an error.", Divide, kDiv, "/"},
  {"less", "x, y", "", "1 where x < y, and else 0.", Plain, kLess, "<"},
  {"less_equal", "x, y", "", "1 where x <= y, and else 0.", Plain, kLessEqual, "<="},
  {"greater", "x, y", "", "1 where x > y, and else 0.", Swapped, kLess, ">"},
  {"greater_equal", "x, y", "", "1 where x >= y, and else 0.", Swapped, kLessEqual, ">="},
  {"equal", "x, y", "", "1 where x == y, and else 0.", Plain, kEqual, "=="},
  {"not_equal", "x, y", "", "1 where x != y, and else 0.", Plain, kNotEqual, "!="},
  {"neg", "x", "", "-x.", Plain, kNeg, "unary -"},
  {"abs", "x", "", "The magnitude of x.", Plain, kAbs},
  {"min", "x, y", "", "The smaller of each pair; NaN if either is.", Plain, kMin},
  {"minimum", "x, y", "", "The same as min.", Plain, kMin},
  {"max", "x, y", "", "The larger of each pair; NaN if either is.", Plain, kMax},
  {"maximum", "x, y", "", "The same as max.", Plain, kMax},
  {"sqrt", "x", "", "The square root.", Plain, kSqrt},
  {"rsqrt", "x", "", "1 / sqrt(x).", Plain, kRsqrt},
  {"log", "x", "", "The natural logarithm.", Plain, kLog},
  {"erf", "x", "", "The error function.", Plain, kErf},
  {"select", "condition, x, y", "", "x where the condition is not 0, and else y.", Plain, kSelect},
  {"where", "condition, x, y", "", "The same as select.", Plain, kSelect},
  {"row_sum", "x", "", "The sum along the last axis, which stays with size 1.", Plain, kRowSum},
  {"row_mean", "x", "", "The mean along the last axis, which stays with size 1.", Plain, kRowMean},
  {"row_max", "x", "", "The maximum along the last axis, which stays with size 1.", Plain, kRowMax},
  {"softmax", "x", "axis, remain", "exp(x) over its sum along an axis, by default the last.", AddSoftmax},
  {"matmul", "a, b", "transpose_b, weights, compute", "The matrix product. Leading axes broadcast, and a constant matrix b is packed.", AddMatMul},
  {"log_softmax", "x", "axis", "The logarithm of softmax(x).", AddLogSoftmax},
  {"pow", "x, y", "", "x to the power of y.", Plain, kPow},
  {"floor", "x", "", "Rounds down.", Plain, kFloor},
  {"ceil", "x", "", "Rounds up.", Plain, kCeil},
  {"round", "x", "", "Rounds to the nearest whole number, with ties to even.", Plain, kRound},
  {"sin", "x", "", "The sine.", Plain, kSin},
  {"cos", "x", "", "The cosine.", Plain, kCos},
  {"sign", "x", "", "-1, 0 or 1; NaN for NaN.", Sign},
  {"elu", "x", "alpha", "x, or alpha * (exp(x) - 1) where x is negative.", Elu},
  {"clip", "x", "min, max", "x, limited to the bounds that are given.", Clip},
  {"cast", "x", "to, rounds", "x in another dtype. Floats round towards 0 to become integers.", CastTo},
  {"reduce_sum", "x", "axes, keepdims", "The sum over some axes, by default all. They stay with size 1.", AddReduction, kRowSum},
  {"reduce_mean", "x", "axes, keepdims", "The mean over some axes, by default all. They stay with size 1.", AddReduction, kRowMean},
  {"reduce_max", "x", "axes, keepdims", "The maximum over some axes, by default all. They stay with size 1.", AddReduction, kRowMax},
  {"reduce_min", "x", "axes, keepdims", "The minimum over some axes, by default all. They stay with size 1.", AddReduction, kRowMin},
  {"arg_max", "x", "axis, keepdims, last", "The first place, as i32, of the maximum or of a NaN along an axis, by default the last.", AddArgExtreme, kRowMax},
  {"arg_min", "x", "axis, keepdims, last", "The first place, as i32, of the minimum or of a NaN along an axis, by default the last.", AddArgExtreme, kRowMin},
  {"cumsum", "x", "axis, exclusive, reverse", "The running sums along an axis, by default the last.", AddCumSum},
  {"reshape", "x", "sizes, allowzero", "x in another shape. A size of 0 keeps that axis, and one of -1 takes the rest.", AddReshape},
  {"transpose", "x", "order", "x with its axes in another order, by default reversed.", AddTranspose},
  {"slice", "x", "axis, start, stop, step", "x[start:stop:step] along one axis.", AddSlice},
  {"expand", "x", "sizes", "x, broadcast with these sizes.", AddExpand},
  {"squeeze", "x", "axes", "x without these axes of size 1, by default all that are.", AddSqueeze},
  {"unsqueeze", "x", "axes", "x with new axes of size 1 at these places.", AddUnsqueeze},
  {"split", "x", "sizes, axis, num_outputs", "Parts of an axis, by default the first: a list of their sizes, or their number.", AddSplit},
  {"concat", "parts...", "axis", "The parts joined along an axis, by default the last.", Unrounding<AddConcat>},
  {"gather", "table, indices", "axis", "The table's entries at these indices of an axis, by default the first.", Unrounding<AddGather>},
  {"gather_elements", "table, indices", "axis", "For each index, the table's element at its place, but at that index of an axis, by default the first.", Unrounding<AddGatherElements>},
  {"gather_nd", "table, indices", "", "For each row of indices, the table's entry at those indices of its first axes.", Unrounding<AddGatherND>},
  {"trilu", "x, diagonal?", "upper", "The upper or else the lower triangle of each matrix, and zeros. The diagonal counts upwards from the main one.", Unrounding<AddTrilu>},
  {"shape", "x", "axis", "The sizes of x as i64, or that of one axis.", AddShape},
  {"range", "", "start, stop, step", "The i64 from start up to stop, which may be dynamic sizes.", AddRange},
  {"switch", "index, branches...", "", "The branch with this index. Only that one is computed.", Unrounding<AddSwitch>},
  {"matmul_integer", "a, b, a_zero_point?, b_zero_point?", "", "The exact i32 product of 8-bit matrices, less their zero points. b is constant.", AddIntegerMatMul},
  {"attention", "q, k, v, mask?", "causal, scale, window, softcap, hides", "softmax(scale * q k^T + mask) v, on [..., heads, tokens, size].", AddAttention},
  {"cached_attention", "q, k, v, k_cache, v_cache, starts, mask?", "length, scale, window, softcap", "Causal attention, and both caches with k and v behind each sequence's start. An output may be its cache.", AddCachedAttention},
  {"pad", "x", "pads, value, mode", "x with a border: the sizes before each axis, then after each. The mode is constant, edge, reflect or wrap.", Unrounding<AddPad>},
  {"conv", "x, weights, bias?", "strides, pads, dilations, group, auto_pad, exact", "The convolution of [batch, channels, width] or [batch, channels, height, width]. If exact, it does not use Winograd's method.", AddConv},
  {"conv_transpose", "x, weights, bias?", "strides, pads, dilations, group, auto_pad, output_padding", "The transposed convolution.", AddConvTranspose},
  {"max_pool", "x", "kernel_shape, strides, pads, dilations, auto_pad, ceil_mode", "The maximum of each window.", AddMaxPool},
  {"average_pool", "x", "kernel_shape, strides, pads, dilations, auto_pad, ceil_mode, count_include_pad", "The mean of each window.", AddAveragePool},
  {"global_average_pool", "x", "", "The mean of each channel of each image.", AddGlobalAveragePool},
  {"resize", "x", "sizes, scales, axes, mode, coordinates, nearest_mode, cubic_coeff_a, exclude_outside", "x with new sizes, by default of its last axes. The mode is nearest, linear or cubic.", AddResize},
  {"batch_norm", "x, scale, bias, mean, variance", "epsilon", "(x - mean) / sqrt(variance + epsilon) * scale + bias, along axis 1.", AddBatchNorm},
  {"instance_norm", "x, scale?, bias?", "epsilon", "Normalises each channel of each image, along axis 1.", AddInstanceNorm},
  {"group_norm", "x, scale?, bias?", "groups, epsilon", "Normalises each group of channels of each image, along axis 1.", AddGroupNorm},
  {"lstm", "x, w, r, bias?, lengths?, h?, c?, peepholes?", "direction", "y, h and c of an LSTM over [steps, batch, size]. A 0 leaves an input out.", AddLstm},
  {"gru", "x, w, r, bias?, lengths?, h?", "direction, linear_before_reset", "y and h of a GRU over [steps, batch, size]. A 0 leaves an input out.", AddGru},
};
// clang-format on

// These are for the parser and the bindings. They go by their symbols alone.
constexpr OperatorRow kUnlisted[] = {
    {"a list", "items?...", "", "", AddList, kInput, "[]"},
    {"gather", "table, indices", "", "", AddGatherOrZeros, kInput,
     "gather or 0"},
    {"an assumption", "", "size, equal", "", AssumeEqual, kInput, "assume =="},
    {"an assumption", "x", "", "", AssumeNonEmpty, kInput, "assume > 0"},
};

constexpr auto kHashes = [] {
  std::array<uint32_t, std::size(kRows)> hashes = {};
  for (size_t i = 0; i < hashes.size(); ++i)
    hashes[i] = Name(kRows[i].name).hash();
  return hashes;
}();

}  // namespace

std::span<const OperatorRow> OperatorRows() { return kRows; }

const OperatorRow* FindOperator(std::string_view spelling) {
  if (spelling.empty()) return nullptr;
  for (const OperatorRow& row : kUnlisted) {
    if (spelling == row.symbol) return &row;
  }
  const Name name(spelling);
  for (size_t i = 0; i < std::size(kRows); ++i) {
    const OperatorRow& row = kRows[i];
    if (spelling == row.symbol) return &row;
    if (name.hash() != kHashes[i] || name != Name(row.name)) continue;
    return catalog::TryFind(spelling).user != nullptr ? nullptr : &row;
  }
  return nullptr;
}

}  // namespace jitkern::graph
