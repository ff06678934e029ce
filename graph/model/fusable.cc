#include "graph/model/fusable.h"

#include <algorithm>
#include <optional>

#include "graph/model/formulas.h"
#include "graph/model/inference.h"
#include "graph/model/narrow_floats.h"
#include "graph/model/patterns.h"
#include "graph/model/size_values.h"
#include "graph/model/views.h"
#include "jit/base/narrow_float.h"

namespace jitkern::graph {
namespace {

// Nothing unless every input is a scalar.
std::optional<double> FoldScalars(const Model& model, const Node& node) {
  std::vector<double> numbers;
  for (const int input : node.inputs) {
    const std::optional<double> number = model.ScalarOf(input);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return Fold(node, numbers);
}

// Small whole powers are products, which are faster and as accurate.
std::optional<int> PowerAsProducts(Model& model, const Node& node) {
  if (node.op != Opcode::kPow || !IsNumber(model[node.inputs[1]])) {
    return std::nullopt;
  }
  const int x = node.inputs[0];
  const double exponent = model[node.inputs[1]].number;
  if (exponent == 1) return x;
  if (exponent != 2 && exponent != 3) return std::nullopt;
  const int square = AddFusable(model, Opcode::kMul, {x, x});
  return exponent == 2 ? square : AddFusable(model, Opcode::kMul, {square, x});
}

// What `operand`, which broadcasts to `from`, is when that is reshaped to `to`.
std::optional<int> Reshaped(Model& model, int operand, const Shape& from,
                            const Shape& to) {
  const Shape shape = model.ShapeOf(operand);
  if (IsNumber(model[operand]) || shape.rank() == 0) return operand;
  if (SameExtents(shape, from)) return ReshapeInPlace(model, operand, to);
  if (shape.elements() == 1) return ReshapeInPlace(model, operand, {});
  if (RowLength(from) != RowLength(to)) return std::nullopt;
  if (SameExtents(shape, {RowLength(from)})) {
    return ReshapeInPlace(model, operand, {RowLength(to)});
  }
  if (!SameExtents(shape, WithRowLength(from, 1))) return std::nullopt;
  return ReshapeInPlace(model, operand, WithRowLength(to, 1));
}

int AddAsItIs(Model& model, Node node) {
  const std::optional<int> pattern = MatchPattern(model, node);
  // A pattern drops operands, whose leading axes of size 1 must stay.
  return pattern ? WithRank(model, *pattern, node.shape.rank())
                 : model.Add(std::move(node));
}

// The points at which it is evaluated.
Shape DomainOf(const Model& model, const Node& node) {
  return IsRowwise(node.op) ? model.ShapeOf(node.inputs[0]) : node.shape;
}

// Its operand number `driver` is dense.
int AddBehindReshape(Model& model, const Node& node, size_t driver) {
  const Shape domain = DomainOf(model, node);
  const Shape own = model.ShapeOf(model.BaseOf(node.inputs[driver]));
  Node moved = {.op = node.op, .code = node.code, .dtype = node.dtype};
  for (const int input : node.inputs) {
    const std::optional<int> operand = Reshaped(model, input, domain, own);
    if (operand) moved.inputs.push_back(*operand);
  }
  if (moved.inputs.size() < node.inputs.size() ||
      (IsRowwise(node.op) &&
       (own.rank() == 0 || RowLength(own) != RowLength(domain)))) {
    return AddAsItIs(model, node);
  }
  InferFusable(model, moved);
  return Reshape(model, AddAsItIs(model, moved), node.shape);
}

// A node on a reshaped or transposed result is computed in that result's own
// layout, and then viewed. So it joins the kernel that gives the result, and a
// layout lasts from one product to the next.
int AddBehindView(Model& model, Node node) {
  const Shape domain = DomainOf(model, node);
  // A slice, as of some channels, has no layout of its own to give.
  const auto first = std::ranges::find_if(node.inputs, [&](int input) {
    return model.ShapeOf(input) == domain &&
           !IsGiven(model[model.BaseOf(input)]) &&
           (model[input].op != Opcode::kView || DenseOrder(model, input));
  });
  const std::optional<Shape> order =
      first != node.inputs.end() ? DenseOrder(model, *first) : std::nullopt;
  const size_t driver = first - node.inputs.begin();
  // Rows are told apart by their number of elements, which an empty value
  // lacks.
  if (!order || std::ranges::count(domain, 0) > 0 ||
      (IsRowwise(node.op) && RowLength(*order) != order->rank() - 1)) {
    return AddAsItIs(model, std::move(node));
  }
  if (std::ranges::is_sorted(*order))
    return AddBehindReshape(model, node, driver);
  for (int& input : node.inputs) {
    if (model[input].shape.rank() == 0) continue;
    input = Transpose(model, WithRank(model, input, order->rank()), *order);
  }
  InferFusable(model, node);
  return Transpose(model, AddBehindReshape(model, node, driver),
                   Inverse(*order));
}

// Numbers go into the code, and into patterns.
void InlineScalars(Model& model, Node& node) {
  const auto is_whole = [&](int input) {
    return !model.ScalarOf(input) && model[input].dtype == node.dtype &&
           model[input].shape.rank() == node.shape.rank();
  };
  const bool selects = node.op == Opcode::kSelect;
  if (std::none_of(node.inputs.begin() + selects, node.inputs.end(),
                   is_whole)) {
    return;
  }
  for (int& input : node.inputs) {
    const std::optional<double> number = model.ScalarOf(input);
    if (number && !IsNumber(model[input])) input = model.Number(*number);
  }
}

}  // namespace

int AddFusable(Model& model, Node node) {
  const bool is_elementwise = IsElementwise(node.op);
  const auto is_number = [&](int input) { return IsNumber(model[input]); };
  if (is_elementwise && std::ranges::all_of(node.inputs, is_number)) {
    if (node.op != Opcode::kCast)
      return model.Number(*FoldScalars(model, node));
    node.inputs[0] = model.Typed(node.inputs[0], DType::kF64);
  }
  InferFusable(model, node);
  const auto is_narrow = [&](int input) {
    return IsNarrowFloat(model[input].dtype);
  };
  if (node.op != Opcode::kCast && std::ranges::any_of(node.inputs, is_narrow)) {
    const DType dtype = node.dtype;
    for (int& input : node.inputs) input = Widened(model, input);
    return Narrowed(model, AddFusable(model, std::move(node)), dtype);
  }
  if (const std::optional<int> folded = FoldSizeValues(model, node))
    return *folded;
  if (is_elementwise && IsFloating(node.dtype)) {
    if (const std::optional<double> number = FoldScalars(model, node)) {
      return model.Scalar(*number, node.dtype, node.shape);
    }
    InlineScalars(model, node);
  }
  const std::optional<int> products = PowerAsProducts(model, node);
  return products ? *products : AddBehindView(model, std::move(node));
}

int AddRowFormula(Model& model, KernelType type, std::vector<int> inputs) {
  return AddFusable(model, {Opcode::kRowFormula, std::move(inputs), type});
}

int Activate(Model& model, KernelType type, int x) {
  if (type == kVIdentity || type == kVCopy) return x;
  if (type == kVSquare) return AddFusable(model, Opcode::kMul, {x, x});
  if (type == kVRelu && !IsFloating(model[x].dtype)) {
    return AddFusable(model, Opcode::kMax, {x, model.Number(0)});
  }
  return AddFusable(model,
                    {.op = Opcode::kActivate, .inputs = {x}, .code = type});
}

int Cast(Model& model, int x, DType dtype) {
  x = Unrounded(model, x).value_or(x);
  if (model[x].dtype == dtype && !IsNumber(model[x])) return x;
  // f32 holds all that f16 does, and converts to and from it in vectors.
  const DType from = model[x].dtype;
  if ((from == DType::kI64 && dtype == DType::kF16) ||
      (from == DType::kF16 && dtype == DType::kI64)) {
    x = AddFusable(model, CastNode(x, DType::kF32));
  }
  return AddFusable(model, CastNode(x, dtype));
}

}  // namespace jitkern::graph
