#include "graph/model/size_values.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/model/views.h"
#include "jit/base/narrow_float.h"

namespace jitkern::graph {
namespace {

constexpr int64_t kMostElements = 32;
constexpr double kHuge = 0x1p40;

bool IsSmall(const Shape& shape) {
  return shape.elements() >= 0 && shape.elements() <= kMostElements;
}

std::optional<SizeValues> ValuesOf(Model& model, const Strided& view,
                                   bool saturate) {
  Sizes& sizes = model.sizes();
  const Node& base = model[view.base];
  const bool is_number = IsNumber(base);
  if (!IsSmall(view.shape) || (IsFloating(base.dtype) && !is_number) ||
      (base.op != Opcode::kSizes && base.op != Opcode::kConstant &&
       !is_number)) {
    return std::nullopt;
  }
  SizeValues values;
  for (int64_t i = 0; i < view.shape.elements(); ++i) {
    int64_t place = view.offset;
    int64_t rest = i;
    for (int axis = view.shape.rank() - 1; axis >= 0; --axis) {
      place = sizes.Sum(
          place, sizes.Product(rest % view.shape[axis], view.strides[axis]));
      rest /= view.shape[axis];
    }
    if (IsSymbol(place) ||
        (base.constant != nullptr && base.constant->data == nullptr))
      return std::nullopt;
    if (base.op == Opcode::kSizes) {
      values.push_back(sizes.Resolve(base.list[place]));
      continue;
    }
    const double value =
        is_number ? base.number
                  : ElementAt(base.constant->data, base.dtype, place);
    if (value != std::trunc(value) || (!saturate && std::abs(value) >= kHuge)) {
      return std::nullopt;
    }
    values.push_back(SizeOfInteger(sizes, value));
  }
  return values;
}

// 1, 0, or nothing if that depends on the call.
std::optional<int64_t> IsLess(Sizes& sizes, int64_t a, int64_t b) {
  if (sizes.IsNonNegative(sizes.Difference(a, b))) return 0;
  if (sizes.IsNonNegative(sizes.Difference(b, sizes.Sum(a, 1)))) return 1;
  return std::nullopt;
}

std::optional<int64_t> IsEqual(Sizes& sizes, int64_t a, int64_t b) {
  if (a == b) return 1;
  if (IsLess(sizes, a, b) == 1 || IsLess(sizes, b, a) == 1) return 0;
  return std::nullopt;
}

std::optional<int64_t> Not(std::optional<int64_t> truth) {
  return truth ? std::optional<int64_t>(1 - *truth) : std::nullopt;
}

std::optional<int64_t> Evaluate(Sizes& sizes, const Node& node,
                                const int64_t* in) {
  const int64_t a = in[0];
  const int64_t b = in[1];
  switch (node.op) {
    case Opcode::kAdd:
      return sizes.Sum(a, b);
    case Opcode::kSub:
      return sizes.Difference(a, b);
    case Opcode::kMul:
      return sizes.Product(a, b);
    case Opcode::kDiv:
      if (node.code == kCheckedDivision && IsEqual(sizes, b, 0) != 0)
        return std::nullopt;
      return sizes.Quotient(a, b);
    case Opcode::kNeg:
      return sizes.Difference(0, a);
    case Opcode::kMin:
      return sizes.Min(a, b);
    case Opcode::kMax:
      return sizes.Max(a, b);
    case Opcode::kLess:
      return IsLess(sizes, a, b);
    case Opcode::kLessEqual:
      return Not(IsLess(sizes, b, a));
    case Opcode::kEqual:
      return IsEqual(sizes, a, b);
    case Opcode::kNotEqual:
      return Not(IsEqual(sizes, a, b));
    case Opcode::kCast:
      return node.dtype == DType::kBool ? Not(IsEqual(sizes, a, 0)) : a;
    case Opcode::kSelect: {
      const std::optional<int64_t> is_zero = IsEqual(sizes, a, 0);
      return is_zero ? std::optional(*is_zero != 0 ? in[2] : b) : std::nullopt;
    }
    default:
      return std::nullopt;
  }
}

// Whether `dtype` holds it. A dynamic size is taken to fit in 32 bits.
bool Fits(Sizes& sizes, int64_t size, DType dtype) {
  const std::optional<int64_t> value = sizes.ValueOf(size);
  if (ElementBytes(dtype) < 4) return value && (*value == 0 || *value == 1);
  return !value || std::abs(*value) < INT32_MAX;
}

}  // namespace

int64_t SizeOfInteger(Sizes& sizes, double integer) {
  return sizes.Constant(
      static_cast<int64_t>(std::clamp(integer, -kHuge, kHuge)));
}

std::optional<SizeValues> SizeValuesOf(Model& model, int node, bool saturate) {
  return ValuesOf(model, StridedOf(model, node), saturate);
}

int AddSizeValues(Model& model, SizeValues values, const TensorType& type) {
  return model.Add({.op = Opcode::kSizes,
                    .list = std::move(values),
                    .dtype = type.dtype,
                    .shape = type.shape});
}

std::optional<int> FoldSizeValues(Model& model, const Node& node) {
  if (!IsElementwise(node.op) || !IsSmall(node.shape) ||
      (IsFloating(node.dtype) && node.op != Opcode::kCast)) {
    return std::nullopt;
  }
  Sizes& sizes = model.sizes();
  std::vector<SizeValues> inputs;
  for (const int input : node.inputs) {
    std::optional<SizeValues> values = ValuesOf(
        model, Broadcast(sizes, StridedOf(model, input), node.shape), false);
    const auto is_large = [&](int64_t size) {
      return !Fits(sizes, size, DType::kI32);
    };
    if (!values || std::ranges::any_of(*values, is_large)) return std::nullopt;
    inputs.push_back(std::move(*values));
  }
  if (IsFloating(node.dtype)) {
    const std::optional<int64_t> value =
        inputs[0].size() == 1 ? sizes.ValueOf(inputs[0][0]) : std::nullopt;
    if (!value) return std::nullopt;
    return model.Scalar(static_cast<double>(*value), node.dtype, node.shape);
  }
  SizeValues results;
  for (size_t i = 0; i < inputs[0].size(); ++i) {
    int64_t operands[3] = {};
    for (size_t j = 0; j < inputs.size(); ++j) operands[j] = inputs[j][i];
    const std::optional<int64_t> result = Evaluate(sizes, node, operands);
    if (!result || !Fits(sizes, *result, node.dtype)) return std::nullopt;
    results.push_back(*result);
  }
  return AddSizeValues(model, std::move(results), {node.dtype, node.shape});
}

}  // namespace jitkern::graph
