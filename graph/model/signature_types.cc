#include "graph/model/signature_types.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "graph/model/node.h"
#include "helper/catalog/attributes.h"
#include "helper/catalog/operands.h"
#include "jit/base/text.h"

namespace jitkern::graph {
namespace {

using catalog::Axis;
using catalog::Operand;

// Binds the sizes of a signature, as Call does, but to symbols too.
class Binder {
 public:
  Binder(const catalog::Kernel& kernel, DType dtype, Sizes& sizes)
      : kernel_(kernel),
        signature_(kernel.built_in->signature),
        dtype_(dtype),
        sizes_(sizes) {}

  void BindInput(size_t index, const TensorType& type) {
    const Operand& operand = signature_.operands[index];
    const DType dtype = operand.dtype.value_or(dtype_);
    if (type.dtype != dtype) {
      catalog::FailDType({kernel_, index}, type.dtype, {dtype});
    }
    const Shape shape = sizes_.Resolve(type.shape);
    if (BindSizes(operand, shape) && Matches(operand, shape)) return;
    catalog::FailShape(
        {kernel_, index}, WithoutSymbols(shape),
        Concat("but must be ", signature_[operand.shape], KnownSizes()));
  }

  // Those that depend on a dynamic size are checked by each call.
  void CheckAttributes(Span<Attribute> attributes) const {
    catalog::Arguments arguments{};
    catalog::ReadAttributes(kernel_.built_in->attributes, attributes,
                            arguments.attributes);
    for (int i = 0; i < signature_.size_count; ++i) {
      const int64_t size = sizes_.Resolve(bound_[i]);
      if (IsSymbol(size)) return;
      arguments.n = arguments.sizes[i] = static_cast<int>(size);
    }
    kernel_.built_in->make_attr(arguments);
  }

  TensorType OutputType(size_t index) {
    const Operand& operand = signature_.operands[index];
    const size_t lead = operand.has_leading ? leading_.size() : 0;
    return {operand.dtype.value_or(dtype_),
            sizes_.Resolve(LengthsOf(operand, lead))};
  }

 private:
  // Sets what this operand is the first to mention.
  bool BindSizes(const Operand& operand, const Shape& shape) {
    const int lead = shape.rank() - operand.rank;
    if (operand.binds_leading) {
      if (lead < 0) return false;
      leading_.assign(shape.begin(), shape.begin() + lead);
    }
    for (int i = 0; i < operand.rank; ++i) {
      const Axis& axis = operand.axes[i];
      if (!axis.binds) continue;
      if (lead < 0 || shape[lead + i] > INT32_MAX) return false;
      const std::optional<int64_t> size =
          sizes_.Derive(shape[lead + i], axis.offset, axis.factor);
      if (!size) return false;
      bound_.push_back(*size);
      bound_axes_.emplace_back(axis.Formula(), shape[lead + i]);
    }
    return true;
  }

  int64_t LengthOf(const Axis& axis) {
    if (axis.factor == 0) return axis.offset;
    // The axis that gave the size is a simpler expression than its formula.
    for (const auto& [formula, length] : bound_axes_) {
      if (formula == axis.Formula()) return sizes_.Resolve(length);
    }
    return sizes_.Sum(sizes_.Product(bound_[axis.size], axis.factor),
                      axis.offset);
  }

  // The last `lead` of the leading axes, and then the operand's own.
  std::vector<int64_t> LengthsOf(const Operand& operand, size_t lead) {
    std::vector<int64_t> lengths;
    for (const int64_t size : std::span(leading_).last(lead))
      lengths.push_back(sizes_.Resolve(size));
    for (int i = 0; i < operand.rank; ++i)
      lengths.push_back(LengthOf(operand.axes[i]));
    return lengths;
  }

  bool Matches(const Operand& operand, const Shape& shape) {
    std::vector<int64_t> given(shape.begin(), shape.end());
    size_t lead = operand.has_leading ? leading_.size() : 0;
    if (operand.repeats) {
      while (given.size() > operand.rank && given[0] == 1)
        given.erase(given.begin());
      if (given.size() < operand.rank || given.size() - operand.rank > lead)
        return false;
      lead = given.size() - operand.rank;
    }
    std::vector<int64_t> wanted = LengthsOf(operand, lead);
    // As in Call, the shapes may differ in axes of length 1.
    if (!operand.repeats &&
        std::ssize(given) - std::ranges::count(given, 1) ==
            std::ssize(wanted) - std::ranges::count(wanted, 1)) {
      std::erase(given, 1);
      std::erase(wanted, 1);
    }
    return std::ranges::equal(given, wanted, [this](int64_t a, int64_t b) {
      return sizes_.Equate(a, b);
    });
  }

  // ", with ... = [?], half = 4".
  std::string KnownSizes() const {
    std::string text;
    if (!leading_.empty()) {
      text = "... = " + to_string(WithoutSymbols(sizes_.Resolve(leading_)));
    }
    for (size_t i = 0; i < bound_.size(); ++i) {
      const int64_t size = sizes_.Resolve(bound_[i]);
      if (IsSymbol(size)) continue;
      AddToList(text,
                Concat(signature_[signature_.size_names[i]], " = ", size));
    }
    return text.empty() ? text : ", with " + text;
  }

  const catalog::Kernel& kernel_;
  const catalog::Signature& signature_;
  const DType dtype_;
  Sizes& sizes_;
  std::vector<int64_t> leading_;
  std::vector<int64_t> bound_;  // those bound so far, in the signature's order
  std::vector<std::pair<int, int64_t>> bound_axes_;  // formula and length
};

}  // namespace

std::vector<TensorType> InferFromSignature(const catalog::Kernel& kernel,
                                           std::span<const TensorType> inputs,
                                           Span<Attribute> attributes,
                                           Sizes& sizes) {
  const catalog::Signature& signature = kernel.built_in->signature;
  if (inputs.empty() || inputs.size() > signature.inputs ||
      (inputs.size() < signature.inputs &&
       !signature.operands[inputs.size()].optional)) {
    catalog::FailCount(kernel, true, inputs.size());
  }
  if (!IsComputeType(inputs[0].dtype)) {
    catalog::FailDType({kernel, 0}, inputs[0].dtype,
                       {DType::kF32, DType::kF64});
  }
  Binder binder(kernel, inputs[0].dtype, sizes);
  for (size_t i = 0; i < inputs.size(); ++i) binder.BindInput(i, inputs[i]);
  binder.CheckAttributes(attributes);
  std::vector<TensorType> outputs;
  for (size_t i = signature.inputs; i < signature.count; ++i) {
    outputs.push_back(binder.OutputType(i));
  }
  return outputs;
}

}  // namespace jitkern::graph
