// Arithmetic, comparisons, activations and casts.
#include <cfloat>
#include <cmath>

#include "operators.h"

namespace jitkern::onnx {
namespace {

bool IsFloat(DType dtype) {
  return dtype == DType::kF32 || dtype == DType::kF64 || dtype == DType::kF16 ||
         dtype == DType::kBF16;
}

Values Same(Source& x, const char* name) { return {Op(name, x.All())}; }

Values Div(Source& x, const char* name) {
  return {Op(name, x.All(), {{"checked", true}})};
}

Values Compare(Source& x, const char* name) {
  return {Cast(Op(name, x.All()), DType::kBool)};
}

Values Fold(Source& x, const char* name) {
  Value result = x[0];
  for (size_t i = 1; i < x.count(); ++i) result = Op(name, {result, x[i]});
  return {result};
}

Values Mean(Source& x, const char*) {
  return {Fold(x, "add")[0] / static_cast<double>(x.count())};
}

Values Pow(Source& x, const char*) {
  const DType base = x[0].dtype();
  Require(base != DType::kI32 && base != DType::kI64,
          "the host takes powers of integers in double");
  return {Op("pow", {x[0], Retyped(x[1], base)})};
}

Values CastTo(Source& x, const char*) {
  x.Ignore("saturate");
  x.Ignore("round_mode");
  const DType dtype = x.Has(1) ? x[1].dtype() : ToDType(x.Int("to", 0));
  // A float that does not fit in a byte wraps on the host, where a graph would
  // saturate.
  const bool wraps =
      IsFloat(x[0].dtype()) && (dtype == DType::kI8 || dtype == DType::kU8);
  return {Cast(wraps ? Cast(x[0], DType::kI32) : x[0], dtype)};
}

// A bound that is not given is the largest finite number.
Values Clip(Source& x, const char*) {
  const DType dtype = x[0].dtype();
  const double largest = dtype == DType::kF64 ? DBL_MAX : FLT_MAX;
  Value y = x[0];
  if (x.Has(1) || IsFloat(dtype))
    y = Op("max", {y, x.Has(1) ? x[1] : -largest});
  if (x.Has(2) || IsFloat(dtype)) y = Op("min", {y, x.Has(2) ? x[2] : largest});
  return {y};
}

Values Identity(Source& x, const char*) { return {x[0]}; }

Values Dropout(Source& x, const char*) {
  x.Ignore("seed");
  x.Ignore("ratio");
  Require(!x.Has(2) || !*x.Data(2).data<bool>(), "it is training");
  return {x[0]};
}

Values Not(Source& x, const char*) { return {Op("equal", {x[0], 0})}; }

Values IsNaN(Source& x, const char*) {
  return {Cast(Op("not_equal", {x[0], x[0]}), DType::kBool)};
}

Values Reciprocal(Source& x, const char*) { return {1 / x[0]}; }

// ONNX's is a product, which at -infinity is infinity times 0.
Value GeluOf(const char* name, Value x) {
  return Where(Op("equal", {x, -INFINITY}), NAN, Op(name, {x}));
}

Values Gelu(Source& x, const char*) {
  return {GeluOf(
      x.String("approximate", "none") == "tanh" ? "gelu_tanh" : "gelu", x[0])};
}

Values WithBias(Source& x, const char* name) {
  return {GeluOf(name, x.Has(1) ? x[0] + x[1] : x[0])};
}

Values Swish(Source& x, const char* name) {
  const double alpha = x.Float("alpha", *name == 'q' ? 1.702F : 1);
  return {x[0] * Op("sigmoid", {alpha == 1 ? x[0] : x[0] * alpha})};
}

Values LeakyRelu(Source& x, const char*) {
  return {Where(x[0] < 0, x[0] * (x.Has(1) ? x[1] : x.Float("alpha", 0.01F)),
                x[0])};
}

Values Elu(Source& x, const char* name) {
  return {Op(name, {x[0]}, {{"alpha", x.Float("alpha", 1)}})};
}

Value HardGate(Value x, double alpha, double beta) {
  return Op("clip", {x * alpha + beta, 0, 1});
}

Values HardSigmoid(Source& x, const char*) {
  return {HardGate(x[0], x.Float("alpha", 0.2F), x.Float("beta", 0.5F))};
}

Values HardSwish(Source& x, const char*) {
  return {x[0] * HardGate(x[0], 1.0 / 6, 0.5)};
}

// log(1 + e) is e itself where 1 + e would round e away.
Values Softplus(Source& x, const char*) {
  const Value e = Op("exp", {0 - Op("abs", {x[0]})});
  const Value sum = e + 1;
  return {Op("relu", {x[0]}) +
          Where(Op("equal", {sum, 1}), e, Op("log", {sum}) * e / (sum - 1))};
}

constexpr OperatorEntry kElementwiseEntries[] = {
    {"Abs", Same, "abs"},
    {"Add", Same, "add"},
    {"Ceil", Same, "ceil"},
    {"Cos", Same, "cos"},
    {"Div", Div, "div"},
    {"Erf", Same, "erf"},
    {"Exp", Same, "exp"},
    {"Floor", Same, "floor"},
    {"Log", Same, "log"},
    {"Mul", Same, "mul"},
    {"Neg", Same, "neg"},
    {"Relu", Same, "relu"},
    {"Round", Same, "round"},
    {"Sigmoid", Same, "sigmoid"},
    {"Sign", Same, "sign"},
    {"Sin", Same, "sin"},
    {"Sqrt", Same, "sqrt"},
    {"Sub", Same, "sub"},
    {"Tanh", Same, "tanh"},
    {"Where", Same, "where"},
    {"And", Same, "mul"},
    {"Or", Same, "max"},
    {"Xor", Same, "not_equal"},
    {"Equal", Compare, "equal"},
    {"Greater", Compare, "greater"},
    {"GreaterOrEqual", Compare, "greater_equal"},
    {"Less", Compare, "less"},
    {"LessOrEqual", Compare, "less_equal"},
    {"Max", Fold, "max"},
    {"Min", Fold, "min"},
    {"Sum", Fold, "add"},
    {"Cast", CastTo},
    {"CastLike", CastTo},
    {"Clip", Clip},
    {"Dropout", Dropout},
    {"Elu", Elu, "elu"},
    {"Gelu", Gelu},
    {"HardSigmoid", HardSigmoid},
    {"HardSwish", HardSwish},
    {"Identity", Identity},
    {"IsNaN", IsNaN},
    {"LeakyRelu", LeakyRelu},
    {"Mean", Mean},
    {"Not", Not},
    {"Pow", Pow},
    {"PRelu", LeakyRelu},
    {"Reciprocal", Reciprocal},
    {"Softplus", Softplus},
    {"Swish", Swish},
    {"com.microsoft.BiasGelu", WithBias, "gelu"},
    {"com.microsoft.FastGelu", WithBias, "gelu_tanh"},
    {"com.microsoft.Gelu", WithBias, "gelu"},
    {"com.microsoft.QuickGelu", Swish, "quick"},
};

}  // namespace

std::span<const OperatorEntry> ElementwiseEntries() {
  return kElementwiseEntries;
}

}  // namespace jitkern::onnx
