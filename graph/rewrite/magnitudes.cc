#include "graph/rewrite/magnitudes.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "graph/model/views.h"
#include "jit/base/narrow_float.h"

namespace jitkern::graph {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

// A NaN has no bound.
double Larger(double a, double b) {
  return std::isnan(a + b) ? kUnbounded : std::max(a, b);
}

double LargestElement(const Node& constant) {
  const void* data = constant.constant->data;
  if (data == nullptr) return kUnbounded;
  double largest = 0;
  for (int64_t i = 0, count = constant.shape.elements(); i < count; ++i)
    largest = Larger(largest, std::abs(ElementAt(data, constant.dtype, i)));
  return largest;
}

bool IsNorm(const Node& node) {
  return node.op == Opcode::kRowFormula &&
         (node.code == kLayerNorm || node.code == kRMSNorm);
}

enum class Sign { kAny, kNotNegative, kPositive };

// As far as its last few operations show.
Sign SignOf(const Model& model, int id, int depth = 8) {
  if (const std::optional<double> number = model.ScalarOf(id)) {
    if (*number >= std::numeric_limits<float>::min()) return Sign::kPositive;
    return *number >= 0 ? Sign::kNotNegative : Sign::kAny;
  }
  if (depth == 0) return Sign::kAny;
  const Node& node = model[id];
  const auto operand = [&](size_t index) {
    return SignOf(model, node.inputs[index], depth - 1);
  };
  switch (node.op) {
    case Opcode::kAbs:
      return Sign::kNotNegative;
    case Opcode::kActivate:
      return node.code == kVRelu ? Sign::kNotNegative : Sign::kAny;
    case Opcode::kMul:
      return node.inputs[0] == node.inputs[1] ? Sign::kNotNegative : Sign::kAny;
    case Opcode::kView:
    case Opcode::kSqrt:
      return operand(0);
    case Opcode::kRowSum:
    case Opcode::kRowMean:
      return std::min(operand(0), Sign::kNotNegative);
    case Opcode::kMax:
      return std::max(operand(0), operand(1));
    case Opcode::kMin:
      return std::min(operand(0), operand(1));
    case Opcode::kAdd: {
      const auto [lower, higher] = std::minmax({operand(0), operand(1)});
      return lower == Sign::kAny ? lower : higher;
    }
    default:
      return Sign::kAny;
  }
}

}  // namespace

Magnitudes::Bound Magnitudes::Of(int node, int depth) {
  constexpr int kMaxDepth = 16;
  if (const auto known = known_.find(node); known != known_.end())
    return known->second;
  if (depth == kMaxDepth) return {kUnbounded, kUnbounded};
  Bound bound = Compute(node, depth + 1);
  bound = {Larger(bound.element, 0), Larger(bound.row, 0)};
  if (const int64_t length = RowLength(model_.ShapeOf(node)); length > 0)
    bound.row = std::min(bound.row, bound.element * std::sqrt(length));
  return known_[node] = bound;
}

Magnitudes::Bound Magnitudes::Compute(int id, int depth) {
  const Node& node = model_[id];
  const int64_t length = RowLength(model_.ShapeOf(id));
  const auto operand = [&](size_t index) {
    const int input = node.inputs[index];
    Bound bound = Of(input, depth);
    if (RowLength(model_.ShapeOf(input)) != length)
      bound.row = length > 0 ? bound.element * std::sqrt(length) : kUnbounded;
    return bound;
  };
  if (IsNorm(node) && length > 0) return {std::sqrt(length), std::sqrt(length)};
  switch (node.op) {
    case Opcode::kNumber:
      return {std::abs(node.number), kUnbounded};
    case Opcode::kConstant:
      return {LargestElement(node), kUnbounded};
    case Opcode::kSin:
    case Opcode::kCos:
      return {1, kUnbounded};
    case Opcode::kNeg:
    case Opcode::kCopy:
      return operand(0);
    case Opcode::kCast:
      return node.dtype == DType::kF32 || IsDeferredCast(node)
                 ? operand(0)
                 : Bound{kUnbounded, kUnbounded};
    case Opcode::kView: {
      const Strided view = StridedOf(model_, id);
      const bool has_its_rows =
          view.offset == 0 && IsDense(model_.sizes(), view);
      return has_its_rows ? operand(0) : Bound{operand(0).element, kUnbounded};
    }
    case Opcode::kGather:
      return {operand(0).element, kUnbounded};
    case Opcode::kConcat: {
      double element = 0;
      for (const int part : node.inputs)
        element = std::max(element, Of(part, depth).element);
      return {element, kUnbounded};
    }
    case Opcode::kAdd:
    case Opcode::kSub:
      return {operand(0).element + operand(1).element,
              operand(0).row + operand(1).row};
    case Opcode::kMul:
      return {operand(0).element * operand(1).element,
              std::min(operand(0).row * operand(1).element,
                       operand(1).row * operand(0).element)};
    case Opcode::kMatMul: {
      const double row = Of(node.inputs[0], depth).row;
      if (row == kUnbounded) return {kUnbounded, kUnbounded};
      return {row * LongestColumn(node.inputs[1]), kUnbounded};
    }
    default:
      return {kUnbounded, kUnbounded};
  }
}

double Magnitudes::LongestColumn(int matrix) {
  const Strided view = StridedOf(model_, matrix);
  const Node& base = model_[view.base];
  if (base.op != Opcode::kConstant || base.shape.rank() != 2) return kUnbounded;
  const bool is_transposed = matrix != view.base;
  const Constant& constant = *base.constant;
  if ((constant.data == nullptr && !constant.packed) ||
      (is_transposed &&
       view != WithAxesSwapped(StridedOf(model_, view.base), 0, 1))) {
    return kUnbounded;
  }
  const int64_t width = base.shape[1];
  std::vector<float> row(width);
  std::vector<double> squares(view.shape[1]);
  for (int64_t i = 0; i < base.shape[0]; ++i) {
    if (constant.packed) constant.packed->ReadRow(i, row.data());
    for (int64_t j = 0; j < width; ++j) {
      const double weight =
          constant.packed ? row[j]
                          : ElementAt(constant.data, base.dtype, i * width + j);
      squares[is_transposed ? i : j] += weight * weight;
    }
  }
  double longest = 0;
  for (const double sum : squares) longest = Larger(longest, std::sqrt(sum));
  return longest;
}

bool KeepsFinite(const Model& model, const Node& node) {
  const auto sign_of_last = [&] { return SignOf(model, node.inputs.back()); };
  if (IsNorm(node)) return sign_of_last() == Sign::kPositive;
  switch (node.op) {
    case Opcode::kDiv:
      return sign_of_last() == Sign::kPositive ||
             std::isnormal(model.ScalarOf(node.inputs[1]).value_or(0));
    case Opcode::kRsqrt:
    case Opcode::kLog:
      return sign_of_last() == Sign::kPositive;
    case Opcode::kSqrt:
      return sign_of_last() != Sign::kAny;
    case Opcode::kActivate:
      return node.code != kVExp;
    case Opcode::kPow:
      return false;
    default:
      return true;
  }
}

}  // namespace jitkern::graph
