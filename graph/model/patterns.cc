#include "graph/model/patterns.h"

#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "graph/model/fusable.h"
#include "jit/base/narrow_float.h"

namespace jitkern::graph {
namespace {

// Each step returns kNowhere if it does not match, or if it is given kNowhere.
class Matcher {
 public:
  explicit Matcher(Model& model) : model_(model) {}

  // top / bottom, if that is a pattern.
  int Quotient(int top, int bottom) {
    const int x = Centred(Exponent(top), Opcode::kRowMax);
    if (x != kNowhere && Input(bottom, Opcode::kRowSum) == top) {
      return AddRowFormula(model_, kSoftmax, {x});
    }
    return OverRoot(top, Input(bottom, Opcode::kSqrt));
  }

  int Product(int top, int factor) {
    if (IsOne(Input(factor, Opcode::kDiv))) {
      return Quotient(top, Input(factor, Opcode::kDiv, 1));
    }
    return OverRoot(top, Input(factor, Opcode::kRsqrt));
  }

 private:
  int Input(int node, Opcode op, int which = 0) const {
    return node != kNowhere && model_[node].op == op
               ? model_[node].inputs[which]
               : kNowhere;
  }

  bool IsOne(int node) const {
    return node != kNowhere && IsNumber(model_[node]) &&
           model_[node].number == 1;
  }

  int Exponent(int node) const {
    const int x = Input(node, Opcode::kActivate);
    return x != kNowhere && model_[node].code == kVExp ? x : kNowhere;
  }

  // The x of x - reduction(x).
  int Centred(int node, Opcode reduction) const {
    const int x = Input(node, Opcode::kSub);
    return Input(Input(node, Opcode::kSub, 1), reduction) == x ? x : kNowhere;
  }

  // d / sqrt(row_mean(d * d) + epsilon), which is LayerNorm if d is centred.
  int Norm(int d, int epsilon) {
    const int x = Centred(d, Opcode::kRowMean);
    return x != kNowhere ? AddRowFormula(model_, kLayerNorm, {x, epsilon})
                         : AddRowFormula(model_, kRMSNorm, {d, epsilon});
  }

  // top / sqrt(radicand), if that is a norm, or a norm times a scale.
  int OverRoot(int top, int radicand) {
    for (const int i : {0, 1}) {
      const int epsilon = Input(radicand, Opcode::kAdd, i);
      const int square =
          Input(Input(radicand, Opcode::kAdd, 1 - i), Opcode::kRowMean);
      const int d = Input(square, Opcode::kMul);
      if (d == kNowhere || Input(square, Opcode::kMul, 1) != d ||
          !BroadcastsTo(model_.ShapeOf(epsilon), {})) {
        continue;
      }
      if (top == d) return Norm(d, epsilon);
      for (const int j : {0, 1}) {
        if (Input(top, Opcode::kMul, j) != d) continue;
        const int scale = Input(top, Opcode::kMul, 1 - j);
        return AddFusable(model_, Opcode::kMul, {Norm(d, epsilon), scale});
      }
    }
    return kNowhere;
  }

  Model& model_;
};

// Activations are matched by what they compute, however the constants are
// spread over the formula.
class ActivationMatcher {
 public:
  ActivationMatcher(Model& model, const Node& product) : model_(model) {
    Flatten(product, 0);
  }

  int Match() {
    if (factors_.size() != 2) return kNowhere;
    const int found = Match(factors_[0], factors_[1]);
    return found != kNowhere ? found : Match(factors_[1], factors_[0]);
  }

 private:
  using Cubic = std::array<double, 4>;  // from the constant term up
  static constexpr int kMaxDepth = 6;

  void Flatten(const Node& node, int depth) {
    for (size_t i = 0; i < 2; ++i) {
      const Node& input = model_[node.inputs[i]];
      if (IsNumber(input)) {
        scale_ *= node.op == Opcode::kDiv ? 1 / input.number : input.number;
      } else if (depth < 2 && IsScaled(input, depth)) {
        Flatten(input, depth + 1);
      } else {
        factors_.push_back(node.inputs[i]);
      }
    }
  }

  // A product with a number, or the product that a number at the top scales.
  bool IsScaled(const Node& node, int depth) const {
    if (node.op != Opcode::kMul && node.op != Opcode::kDiv) return false;
    if (IsNumber(model_[node.inputs[1]])) return true;
    return node.op == Opcode::kMul &&
           (IsNumber(model_[node.inputs[0]]) ||
            (depth == 0 && (Gate(node.inputs[0]) != kNowhere ||
                            Gate(node.inputs[1]) != kNowhere)));
  }

  // The erf, tanh or sigmoid that `node` is a sum or a multiple of.
  int Gate(int node, int depth = 0) const {
    const Node& value = model_[node];
    if (value.op == Opcode::kErf ||
        (value.op == Opcode::kActivate &&
         (value.code == kVTanh || value.code == kVSigmoid))) {
      return node;
    }
    if (depth > 2 || (value.op != Opcode::kAdd && value.op != Opcode::kMul)) {
      return kNowhere;
    }
    for (const int i : {0, 1}) {
      if (IsNumber(model_[value.inputs[i]])) {
        return Gate(value.inputs[1 - i], depth + 1);
      }
    }
    return kNowhere;
  }

  std::optional<Cubic> PolynomialIn(int x, int node, int depth = 0) const {
    const Node& value = model_[node];
    if (node == x) return Cubic{0, 1};
    if (IsNumber(value)) return Cubic{value.number};
    const bool adds = value.op == Opcode::kAdd;
    const bool divides =
        value.op == Opcode::kDiv && IsNumber(model_[value.inputs[1]]);
    if (depth == kMaxDepth || !(adds || divides || value.op == Opcode::kMul)) {
      return std::nullopt;
    }
    const std::optional<Cubic> a = PolynomialIn(x, value.inputs[0], depth + 1);
    std::optional<Cubic> b = PolynomialIn(x, value.inputs[1], depth + 1);
    if (!a || !b) return std::nullopt;
    if (divides) (*b)[0] = 1 / (*b)[0];
    Cubic result = {};
    for (size_t i = 0; i < result.size(); ++i) {
      if (adds) result[i] = (*a)[i] + (*b)[i];
      for (size_t j = 0; !adds && j < result.size(); ++j) {
        const double term = (*a)[i] * (*b)[j];
        if (term == 0) continue;
        if (i + j >= result.size()) return std::nullopt;
        result[i + j] += term;
      }
    }
    return result;
  }

  // To the precision that its constants can have.
  bool Is(int x, int node, const Cubic& wanted, double scale = 1) const {
    const double tolerance = model_[x].dtype == DType::kF64 ? 1e-15 : 3e-7;
    const std::optional<Cubic> found = PolynomialIn(x, node);
    for (size_t i = 0; found && i < wanted.size(); ++i) {
      const double error = std::abs((*found)[i] * scale - wanted[i]);
      if (!(error <= tolerance * wanted[i])) return false;
    }
    return found.has_value();
  }

  // At -infinity the kernels give their limit, but the product is infinity
  // times 0.
  int AsWritten(KernelType activation, int x) {
    const int is_lowest =
        AddFusable(model_, Opcode::kEqual, {x, model_.Number(-INFINITY)});
    return AddFusable(
        model_, Opcode::kSelect,
        {is_lowest, model_.Number(NAN), Activate(model_, activation, x)});
  }

  int Match(int x, int gated) {
    const int gate = Gate(gated);
    if (gate == kNowhere) return kNowhere;
    const Node& function = model_[gate];
    const int argument = function.inputs[0];
    if (function.op == Opcode::kActivate && function.code == kVSigmoid) {
      return argument == x && Is(gate, gated, {0, 1}, scale_)
                 ? AsWritten(kVSilu, x)
                 : kNowhere;
    }
    if (!Is(gate, gated, {0.5, 0.5}, scale_)) return kNowhere;
    constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    const bool is_erf = function.op == Opcode::kErf;
    const Cubic wanted = is_erf ? Cubic{0, 1 / std::numbers::sqrt2}
                                : Cubic{0, kSlope, 0, kSlope * 0.044715};
    if (!Is(x, argument, wanted)) return kNowhere;
    return AsWritten(is_erf ? kVGelu : kVGeluTanh, x);
  }

  Model& model_;
  double scale_ = 1;
  std::vector<int> factors_;
};

}  // namespace

std::optional<int> MatchPattern(Model& model, const Node& node) {
  const bool divides = node.op == Opcode::kDiv;
  if (!IsFloating(node.dtype) || (!divides && node.op != Opcode::kMul)) {
    return std::nullopt;
  }
  Matcher matcher(model);
  const int a = node.inputs[0];
  const int b = node.inputs[1];
  int pattern = divides ? matcher.Quotient(a, b) : matcher.Product(a, b);
  if (pattern == kNowhere && !divides) pattern = matcher.Product(b, a);
  if (pattern == kNowhere && (!divides || IsNumber(model[b]))) {
    pattern = ActivationMatcher(model, node).Match();
  }
  if (pattern == kNowhere) return std::nullopt;
  return pattern;
}

}  // namespace jitkern::graph
