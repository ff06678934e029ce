#include "helper/catalog/arguments.h"

#include <algorithm>

#include "helper/catalog/matcher.h"

namespace jitkern::catalog {
namespace {

Matcher MatchTypes(const Kernel& kernel, Span<ConstTensor> inputs,
                   Span<Attribute> attributes, Arguments& arguments) {
  Matcher matcher(kernel, inputs, arguments);
  matcher.MatchInputs(inputs);
  matcher.MatchAttributes(attributes);
  return matcher;
}

}  // namespace

Shape ShapeOf(const Operand& operand, Span<int64_t> leading,
              const std::array<int, kMaxSizes>& sizes) {
  int64_t dims[Shape::kMaxRank + std::size(Operand().axes)];
  int64_t* end = dims;
  if (operand.has_leading) end = std::copy(leading.begin(), leading.end(), end);
  for (int i = 0; i < operand.rank; ++i) *end++ = operand.axes[i].Length(sizes);
  return {dims, end};
}

Arguments CheckArguments(const Kernel& kernel, Span<ConstTensor> inputs,
                         Span<Tensor> outputs, Span<Attribute> attributes) {
  Arguments arguments;
  Matcher matcher(kernel, inputs, arguments);
  kMatchers[kernel.type - 1](matcher, inputs, outputs);
  matcher.MatchAttributes(attributes);
  return arguments;
}

LookupAttr AttrFor(const Kernel& kernel, Span<ConstTensor> inputs,
                   Span<Attribute> attributes) {
  Arguments arguments{};
  MatchTypes(kernel, inputs, attributes, arguments);
  return arguments.attr;
}

void InferBuiltIn(const Kernel& kernel, Span<ConstTensor> inputs,
                  Span<Attribute> attributes,
                  std::vector<TensorType>& outputs) {
  const Signature& signature = kernel.built_in->signature;
  Arguments arguments{};
  const Matcher matcher = MatchTypes(kernel, inputs, attributes, arguments);
  for (size_t i = signature.inputs; i < signature.count; ++i) {
    outputs.push_back(matcher.TypeOf(i));
  }
}

}  // namespace jitkern::catalog
