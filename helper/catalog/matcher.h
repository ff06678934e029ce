// Checks the operands of one call against a signature, in order. The first
// operand that has a size defines it. The hot path is inline and takes the
// signature as a parameter, so the compiler specialises it for each kernel.
#ifndef JITKERN_HELPER_CATALOG_MATCHER_H_
#define JITKERN_HELPER_CATALOG_MATCHER_H_

#include <cstdint>
#include <string_view>

#include "helper/catalog/entry.h"
#include "helper/catalog/operands.h"
#include "jit/base/key.h"

namespace jitkern::catalog {

class Matcher {
 public:
  Matcher(const Kernel& kernel, Span<ConstTensor> inputs, Arguments& arguments)
      : kernel_(kernel), arguments_(arguments) {
    if (inputs.empty()) FailCount(kernel, true, 0);
    dtype_ = inputs[0].dtype();
    if (dtype_ != DType::kF32 && dtype_ != DType::kF64) {
      FailDType({kernel, 0}, dtype_, {DType::kF32, DType::kF64});
    }
    arguments.precision =
        dtype_ == DType::kF32 ? Precision::kFloat : Precision::kDouble;
    element_bytes_ = ElementBytes(arguments.precision);
    arguments.rows = 1;
    arguments.period = 1;
    arguments.sizes = {};
  }

  // Operands `first` to `last` of the signature.
  template <class View>
  [[gnu::always_inline]] void MatchList(const Signature& signature,
                                        size_t first, size_t last,
                                        Span<View> tensors) {
    CheckCount(first, last, tensors.size());
#pragma GCC unroll 8
    for (size_t i = first; i < last; ++i)
      MatchInList(signature, first, i, tensors);
  }

  // The same for the inputs of any signature, which unrolling would not help.
  void MatchInputs(Span<ConstTensor> inputs) {
    CheckCount(0, signature().inputs, inputs.size());
    for (size_t i = 0; i < signature().inputs; ++i)
      MatchInList(signature(), 0, i, inputs);
  }

  [[gnu::always_inline]] void CheckMemory(const Signature& signature) const {
    int64_t output_bytes = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < signature.count; ++i) {
      const Operand& operand = signature.operands[i];
      const ByteRange extent = extents_[i];
      if (extent.bytes == 0) continue;
      CheckAddress({kernel_, i}, extent, BytesOf(operand));
      if (operand.index_limit) CheckIndices(i);
      if (i < signature.inputs) continue;
      output_bytes |= extent.bytes;
#pragma GCC unroll 8
      for (size_t other = 0; other < i; ++other) {
        if (extent.Overlaps(extents_[other])) CheckInPlace(i, other);
      }
    }
    arguments_.has_work = output_bytes != 0;
  }

  // Call these after MatchList, which sets the sizes.
  void MatchAttributes(Span<Attribute> attributes);
  TensorType TypeOf(size_t index) const;

 private:
  static bool IsSize(int64_t value) { return value >= 0 && value <= INT32_MAX; }

  // Tensor() is empty, and a jk_tensor of zeros has rank 0.
  static bool IsLeftOut(const ConstTensor& tensor) {
    return tensor.data() == nullptr && HasNoAxisOrElement(tensor.shape());
  }
  static bool HasNoAxisOrElement(const Shape& shape);

  [[gnu::always_inline]] int BytesOf(const Operand& operand) const {
    if (!operand.dtype) return element_bytes_;
    return operand.dtype == DType::kI32 ? sizeof(int32_t) : sizeof(int64_t);
  }

  [[gnu::always_inline]] void Set(size_t index, const void* data,
                                  int64_t row_bytes, int64_t bytes) {
    arguments_.data[index] = const_cast<void*>(data);
    arguments_.row_bytes[index] = row_bytes;
    extents_[index] = {data, bytes};
  }

  [[gnu::always_inline]] void CheckCount(size_t first, size_t last,
                                         size_t given) const {
    if (given > last - first) FailCount(kernel_, first == 0, given);
  }

  // Operand `index`, in a list that starts with operand `first`.
  template <class View>
  [[gnu::always_inline]] void MatchInList(const Signature& signature,
                                          size_t first, size_t index,
                                          Span<View> tensors) {
    const Operand& operand = signature.operands[index];
    const bool given = index - first < tensors.size();
    if (operand.optional && (!given || IsLeftOut(tensors[index - first])))
      return Set(index, nullptr, 0, 0);
    if (!given) FailCount(kernel_, first == 0, tensors.size());
    Match(index, operand, tensors[index - first]);
  }

  // One pass over the shape compares it with the pattern and finds its size.
  [[gnu::always_inline]] void Match(size_t index, const Operand& operand,
                                    const ConstTensor& tensor) {
    const DType dtype = operand.dtype.value_or(dtype_);
    if (tensor.dtype() != dtype) FailDTypeOf(index, tensor.dtype());

    const Shape& shape = tensor.shape();
    const int lead = shape.rank() - operand.rank;
    bool exact = lead == 0;
    if (operand.binds_leading) {
      BindLeading(index, shape, lead);
      exact = true;
    } else if (operand.has_leading) {
      exact = lead == static_cast<int>(leading_.size());
      const int shared = exact ? lead : 0;
#pragma GCC unroll 1
      for (int i = 0; i < shared; ++i) exact &= shape[i] == leading_[i];
    }
    int64_t row_bytes = BytesOf(operand);
    bool overflows = false;
#pragma GCC unroll 3
    for (int i = 0; i < operand.rank; ++i) {
      const Axis& axis = operand.axes[i];
      if (axis.binds) {
        if (lead < 0) FailPattern(index, shape);
        BindSize(index, axis, shape, shape[lead + i]);
      }
      const int64_t length = axis.Length(arguments_.sizes);
      exact = exact && shape[lead + i] == length;
      overflows |= __builtin_mul_overflow(row_bytes, length, &row_bytes);
    }
    int rows = operand.has_leading ? arguments_.rows : 1;
    if (operand.repeats) {
      rows = MatchRepeated(index, shape);
    } else if (!exact) {
      CheckLayout(index, shape);
    }
    int64_t bytes = 0;
    if (overflows || __builtin_mul_overflow(row_bytes, rows, &bytes)) {
      FailSize(index, shape);
    }
    Set(index, tensor.data(), row_bytes, bytes);
  }

  [[gnu::always_inline]] void BindLeading(size_t index, const Shape& shape,
                                          int lead) {
    if (lead < 0) FailPattern(index, shape);
    leading_ = {shape.begin(), static_cast<size_t>(lead)};
    int64_t rows = 1;
#pragma GCC unroll 1
    for (int i = 0; i < lead; ++i) {
      if (!IsSize(shape[i]) || !IsSize(rows *= shape[i]))
        FailSize(index, shape);
    }
    arguments_.rows = static_cast<int>(rows);
  }

  [[gnu::always_inline]] void BindSize(size_t index, const Axis& axis,
                                       const Shape& shape, int64_t length) {
    if (!IsSize(length)) FailSize(index, shape);
    const int multiple = static_cast<int>(length) - axis.offset;
    if (multiple < 0 || multiple % axis.factor != 0) FailPattern(index, shape);
    arguments_.sizes[axis.size] = multiple / axis.factor;
  }

  const Signature& signature() const { return kernel_.built_in->signature; }

  int MatchRepeated(size_t index, const Shape& shape);
  void CheckLayout(size_t index, const Shape& shape) const;
  void CheckInPlace(size_t output, size_t other) const;
  void CheckIndices(size_t index) const;
  [[gnu::cold]] void CheckTinyAttribute(size_t index) const;
  [[noreturn, gnu::cold]] void FailDTypeOf(size_t index, DType given) const;
  [[noreturn, gnu::cold]] void FailSize(size_t index, const Shape& shape) const;
  [[noreturn, gnu::cold]] void FailPattern(size_t index, const Shape& shape,
                                           std::string_view detail = {}) const;

  const Kernel& kernel_;
  Arguments& arguments_;
  DType dtype_;
  int element_bytes_;
  bool has_repeated_operand_ = false;
  Span<int64_t> leading_;
  ByteRange extents_[kMaxOperands];
};

// For each entry, MatchList on the inputs and outputs and then CheckMemory,
// specialised for its signature.
using MatchOperands = void (*)(Matcher&, Span<ConstTensor>, Span<Tensor>);
extern const std::array<MatchOperands, std::size(kBuiltInKernels)> kMatchers;

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_MATCHER_H_
