#include "graph/model/patterns.h"

#include <utility>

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
      return model_.Add(RowFormulaNode(kSoftmax, {x}));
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
    return node != kNowhere && model_[node].op == Opcode::kNumber &&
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
    return model_.Add(x != kNowhere ? RowFormulaNode(kLayerNorm, {x, epsilon})
                                    : RowFormulaNode(kRMSNorm, {d, epsilon}));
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
        return model_.Add(Opcode::kMul, {Norm(d, epsilon), scale});
      }
    }
    return kNowhere;
  }

  Model& model_;
};

}  // namespace

int AddMatchingPatterns(Model& model, Node node) {
  Matcher matcher(model);
  const std::vector<int>& inputs = node.inputs;
  int pattern = kNowhere;
  if (node.op == Opcode::kDiv) pattern = matcher.Quotient(inputs[0], inputs[1]);
  if (node.op == Opcode::kMul) {
    pattern = matcher.Product(inputs[0], inputs[1]);
    if (pattern == kNowhere) pattern = matcher.Product(inputs[1], inputs[0]);
  }
  return pattern != kNowhere ? pattern : model.Add(std::move(node));
}

}  // namespace jitkern::graph
