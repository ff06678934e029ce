#include "graph/operators/attention_pattern.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "graph/model/fusable.h"
#include "graph/model/views.h"
#include "graph/operators/products.h"

namespace jitkern::graph {
namespace {

using attention::Softmax;

constexpr int kMaxSteps = 8;

class AttentionMatcher {
 public:
  explicit AttentionMatcher(Model& model) : model_(model) {}

  std::optional<int> Match(int weights, int v) {
    const Shape wanted = model_.ShapeOf(weights);
    const int unguarded = WithoutNanGuard(Regrouped(weights));
    const bool is_guarded = unguarded != Regrouped(weights);
    const int softmax = Regrouped(unguarded);
    const Node row = model_[softmax];
    if (row.op != Opcode::kRowFormula || row.dtype != DType::kF32 ||
        (row.code != kSoftmax && row.code != kMaskedSoftmax) ||
        row.shape.rank() < 2 || !FindScores(row.inputs[0], 0)) {
      return std::nullopt;
    }
    // The masks decide how the leading axes are grouped.
    const Shape product = model_.ShapeOf(found_.product);
    const Shape leading = Leading(found_.masked_shape.value_or(product), 2);
    const bool regroups =
        found_.regrouped || softmax != WithoutNanGuard(weights);
    if (regroups && Leading(model_.ShapeOf(v), 2) != Leading(wanted, 2)) {
      return std::nullopt;
    }
    int q = Operand(0, product);
    int k = Flipped(model_, Operand(1, product));
    q = Unscaled(q);
    k = Unscaled(k);
    if (regroups) {
      if (model_[k].shape.rank() != product.rank()) return std::nullopt;
      for (int* operand : {&q, &k, &v})
        *operand = WithLeading(*operand, leading);
    }
    const auto scale = static_cast<float>(found_.scale);
    if (!std::isnormal(scale)) return std::nullopt;
    std::vector<int> operands = {q, k, v};
    AddMasks(operands);
    const Softmax kind = is_guarded             ? Softmax::kGuarded
                         : row.code == kSoftmax ? Softmax::kPlain
                                                : Softmax::kMasked;
    const std::optional<int> out =
        Attend(model_, std::move(operands), {{.scale = scale}, kind});
    if (!out) return out;
    // A step that is now a number may have added leading axes.
    return regroups ? WithLeading(*out, Leading(wanted, 2))
                    : WithRank(model_, *out, wanted.rank());
  }

 private:
  // What is done to the scores.
  struct Step {
    Opcode op;    // kMul, kDiv, kAdd, or kSelect for a fill that replaces some
    int operand;  // the other one
    int condition = kNowhere;  // of a select
    bool keeps_if_true = false;
  };

  // What lies between the product and the softmax.
  struct Scores {
    int product = kNowhere;
    bool regrouped = false;
    double scale = 1;
    std::vector<Step> steps;  // the last first
    std::optional<Shape> masked_shape;
  };

  int WithLeading(int node, const Shape& leading) {
    const Shape shape = model_.ShapeOf(node);
    return Reshape(model_, node,
                   Joined(leading, {FromEnd(shape, 1), RowLength(shape)}));
  }

  // Looks through a reshape of the leading axes.
  int Regrouped(int node) {
    const std::optional<Shape> order = DenseOrder(model_, node);
    if (!order || !std::ranges::is_sorted(*order)) return node;
    const int base = model_[node].inputs[0];
    const auto same = [&](int axis) {
      return FromEnd(model_.ShapeOf(node), axis) ==
             FromEnd(model_.ShapeOf(base), axis);
    };
    return same(0) && same(1) ? base : node;
  }

  // PyTorch turns the NaN of a row that sees no key into 0, as attention does.
  int WithoutNanGuard(int node) const {
    const Node& select = model_[node];
    if (select.op != Opcode::kSelect || model_.ScalarOf(select.inputs[1]) != 0)
      return node;
    int test = select.inputs[0];
    if (model_[test].op == Opcode::kCast) test = model_[test].inputs[0];
    const int p = select.inputs[2];
    const bool is_nan = model_[test].op == Opcode::kNotEqual &&
                        model_[test].inputs == std::vector{p, p};
    return is_nan ? p : node;
  }

  // The x and the factor of x * number or x / number.
  std::optional<std::pair<int, double>> Scaling(int node) const {
    const Node& value = model_[node];
    if (value.op != Opcode::kMul && value.op != Opcode::kDiv)
      return std::nullopt;
    const bool divides = value.op == Opcode::kDiv;
    const int place = IsNumber(model_[value.inputs[1]]) ? 1 : 0;
    if (!IsNumber(model_[value.inputs[place]]) || (divides && place == 0))
      return std::nullopt;
    const double number = model_[value.inputs[place]].number;
    return std::pair(value.inputs[1 - place], divides ? 1 / number : number);
  }

  bool FindScores(int node, int steps) {
    const int inner = Regrouped(node);
    const Node value = model_[inner];
    found_.regrouped |= inner != node;
    if (value.op == Opcode::kMatMul) {
      found_.product = inner;
      return !IsWeights(model_[value.inputs[1]]) && value.shape.rank() >= 2;
    }
    if (steps == kMaxSteps) return false;
    if (const auto scaling = Scaling(inner)) {
      found_.scale *= scaling->second;
      const int number =
          value.inputs[value.inputs[0] == scaling->first ? 1 : 0];
      found_.steps.push_back({value.op, number});
      return FindScores(scaling->first, steps + 1);
    }
    const bool adds = value.op == Opcode::kAdd;
    const Shape shape = model_.ShapeOf(inner);
    if ((!adds && value.op != Opcode::kSelect) ||
        (found_.regrouped && found_.masked_shape &&
         found_.masked_shape != shape)) {
      return false;
    }
    const Scores before = found_;
    for (const int place : {0, 1}) {
      found_ = before;
      if (!found_.masked_shape) found_.masked_shape = shape;
      const int scores = value.inputs[place + !adds];
      const int other = value.inputs[1 - place + !adds];
      if (!adds && !model_.ScalarOf(other)) continue;
      found_.steps.push_back({value.op, other, value.inputs[0], place == 0});
      if (FindScores(scores, steps + 1)) return true;
    }
    return false;
  }

  // An operand of the scores' product, with its leading axes apart again.
  int Operand(int index, const Shape& product) {
    const int node = model_[found_.product].inputs[index];
    const Shape shape = model_.ShapeOf(node);
    if (index == 0)
      return Reshape(model_, node, WithRowLength(product, RowLength(shape)));
    return shape.rank() == 2 ? node : WithLeading(node, Leading(product, 2));
  }

  // Takes a factor of q or k into the scale.
  int Unscaled(int node) {
    Strided view = StridedOf(model_, node);
    const auto scaling = Scaling(view.base);
    if (!scaling) return node;
    const auto [x, factor] = *scaling;
    if (model_[x].op != Opcode::kView) {
      found_.scale *= factor;
      view.base = x;
      return AddView(model_, view);
    }
    const std::optional<Shape> order = DenseOrder(model_, node);
    if (node != view.base &&
        (!order || Transpose(model_, node, *order) != view.base)) {
      return node;
    }
    found_.scale *= factor;
    return order ? Transpose(model_, x, Inverse(*order)) : x;
  }

  // The mask is what the steps make of scores of 0, and `keep` is 0 where one
  // of them replaces the score.
  void AddMasks(std::vector<int>& operands) {
    const int zero = model_.Scalar(0, DType::kF32);
    int mask = kNowhere;
    int keep = kNowhere;
    for (auto step = found_.steps.rbegin(); step != found_.steps.rend();
         ++step) {
      const int operand = model_.Typed(step->operand, DType::kF32);
      const auto select = [&](int kept, int replaced) {
        if (!step->keeps_if_true) std::swap(kept, replaced);
        return AddFusable(model_, Opcode::kSelect,
                          {step->condition, kept, replaced});
      };
      if (step->op == Opcode::kSelect) {
        mask = select(mask == kNowhere ? zero : mask, operand);
        keep = select(keep == kNowhere ? model_.Scalar(1, DType::kF32) : keep,
                      zero);
      } else if (mask != kNowhere) {
        mask = AddFusable(model_, step->op, {mask, operand});
      } else if (step->op == Opcode::kAdd) {
        mask = operand;
      }
    }
    if (mask != kNowhere) operands.push_back(mask);
    if (keep != kNowhere) operands.push_back(keep);
  }

  Model& model_;
  Scores found_;
};

}  // namespace

std::optional<int> MatchAttention(Model& model, int weights, int v) {
  const Opcode op = model[model.BaseOf(weights)].op;
  if (op != Opcode::kRowFormula && op != Opcode::kSelect) return std::nullopt;
  // A pattern that falls through must leave no demand on the sizes behind.
  Model::Transaction transaction(model);
  const std::optional<int> attention =
      AttentionMatcher(model).Match(weights, v);
  if (attention) transaction.Commit();
  return attention;
}

}  // namespace jitkern::graph
