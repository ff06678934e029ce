#include "graph/model/signature_types.h"

#include <algorithm>
#include <optional>

#include "graph/model/node.h"
#include "helper/catalog/attributes.h"
#include "helper/catalog/operands.h"
#include "jit/base/error.h"

namespace jitkern::graph {
namespace {

using catalog::Axis;
using catalog::Operand;

// Binds the sizes of a signature, as Call does, but to symbols too.
class Binder {
 public:
  Binder(const catalog::Kernel& kernel, DType dtype, Equalities& equalities)
      : kernel_(kernel),
        signature_(kernel.built_in->signature),
        dtype_(dtype),
        equalities_(equalities) {}

  void BindInput(size_t index, const TensorType& type) {
    const Operand& operand = signature_.operands[index];
    const DType dtype = operand.dtype.value_or(dtype_);
    if (type.dtype != dtype) {
      catalog::FailDType({kernel_, index}, type.dtype, {dtype});
    }
    const Shape shape = equalities_.Resolve(type.shape);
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
      const int64_t size = equalities_.Resolve(sizes_[i]);
      if (IsSymbol(size)) return;
      arguments.n = arguments.sizes[i] = static_cast<int>(size);
    }
    kernel_.built_in->make_attr(arguments);
  }

  TensorType OutputType(size_t index) const {
    const Operand& operand = signature_.operands[index];
    std::vector<int64_t> shape;
    if (operand.has_leading) shape = leading_;
    for (int i = 0; i < operand.rank; ++i) {
      const std::optional<int64_t> length = LengthOf(operand.axes[i]);
      if (!length) {
        Fail(catalog::Describe({kernel_, index}), " needs fixed sizes");
      }
      shape.push_back(*length);
    }
    return {operand.dtype.value_or(dtype_), equalities_.Resolve(shape)};
  }

 private:
  // One axis of an operand's pattern: a length, or else a formula to solve.
  struct Wanted {
    std::optional<int64_t> length;
    const Axis* axis = nullptr;
  };

  struct BoundAxis {
    int formula;
    int64_t length;
  };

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
          equalities_.Derive(shape[lead + i], axis.offset, axis.factor);
      if (!size) return false;
      sizes_.push_back(*size);
      bound_axes_.push_back({axis.Formula(), shape[lead + i]});
    }
    return true;
  }

  // Nothing if it is a multiple of a symbol that no axis has stood for yet.
  std::optional<int64_t> LengthOf(const Axis& axis) const {
    if (axis.factor == 0) return axis.offset;
    const int64_t size = equalities_.Resolve(sizes_[axis.size]);
    if (!IsSymbol(size)) return size * axis.factor + axis.offset;
    if (axis.factor == 1 && axis.offset == 0) return size;
    const auto bound =
        std::ranges::find(bound_axes_, axis.Formula(), &BoundAxis::formula);
    if (bound == bound_axes_.end()) return std::nullopt;
    return equalities_.Resolve(bound->length);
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
    std::vector<Wanted> wanted;
    for (size_t i = leading_.size() - lead; i < leading_.size(); ++i) {
      wanted.push_back({equalities_.Resolve(leading_[i])});
    }
    for (int i = 0; i < operand.rank; ++i) {
      wanted.push_back({LengthOf(operand.axes[i]), &operand.axes[i]});
    }
    // As in Call, the shapes may differ in axes of length 1.
    const auto is_one = [](const Wanted& axis) { return axis.length == 1; };
    if (!operand.repeats &&
        std::ssize(given) - std::ranges::count(given, 1) ==
            std::ssize(wanted) - std::ranges::count_if(wanted, is_one)) {
      std::erase(given, 1);
      std::erase_if(wanted, is_one);
    }
    return std::ranges::equal(given, wanted,
                              [this](int64_t length, const Wanted& axis) {
                                return Equate(length, axis);
                              });
  }

  bool Equate(int64_t length, const Wanted& wanted) {
    if (wanted.length) return equalities_.Equate(length, *wanted.length);
    const Axis& axis = *wanted.axis;
    const std::optional<int64_t> size =
        equalities_.Derive(length, axis.offset, axis.factor);
    bound_axes_.push_back({axis.Formula(), length});
    return size && equalities_.Equate(*size, sizes_[axis.size]);
  }

  // ", with ... = [?], half = 4".
  std::string KnownSizes() const {
    std::string text;
    if (!leading_.empty()) {
      text =
          "... = " + to_string(WithoutSymbols(equalities_.Resolve(leading_)));
    }
    for (size_t i = 0; i < sizes_.size(); ++i) {
      const int64_t size = equalities_.Resolve(sizes_[i]);
      if (IsSymbol(size)) continue;
      AddToList(text,
                Concat(signature_[signature_.size_names[i]], " = ", size));
    }
    return text.empty() ? text : ", with " + text;
  }

  const catalog::Kernel& kernel_;
  const catalog::Signature& signature_;
  const DType dtype_;
  Equalities& equalities_;
  std::vector<int64_t> leading_;
  std::vector<int64_t> sizes_;  // those bound so far, in the signature's order
  std::vector<BoundAxis> bound_axes_;
};

}  // namespace

std::vector<TensorType> InferFromSignature(const catalog::Kernel& kernel,
                                           std::span<const TensorType> inputs,
                                           Span<Attribute> attributes,
                                           Equalities& equalities) {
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
  Binder binder(kernel, inputs[0].dtype, equalities);
  for (size_t i = 0; i < inputs.size(); ++i) binder.BindInput(i, inputs[i]);
  binder.CheckAttributes(attributes);
  std::vector<TensorType> outputs;
  for (size_t i = signature.inputs; i < signature.count; ++i) {
    outputs.push_back(binder.OutputType(i));
  }
  return outputs;
}

}  // namespace jitkern::graph
