#include "helper/catalog/arguments.h"

#include <algorithm>
#include <utility>

#include "helper/catalog/attributes.h"
#include "helper/catalog/operands.h"
#include "jit/key.h"
#include "jit/status.h"

namespace jitkern::catalog {
namespace {

bool IsSize(int64_t value) { return value >= 0 && value <= INT32_MAX; }

[[noreturn, gnu::cold]] void FailSize(Place place, const Shape& shape) {
  FailShape(place, shape,
            "which is negative or too large: each size, and the product of "
            "`...`, is at most 2^31 - 1");
}

int64_t Length(const Axis& axis, const std::array<int, kMostSizes>& sizes) {
  return int64_t{axis.factor} * sizes[axis.size] + axis.offset;
}

// Takes the operands of one call in order, each setting the sizes that it is
// the first to mention.
class Matcher {
 public:
  Matcher(const Kernel& kernel, Arguments& arguments)
      : kernel_(kernel),
        entry_(*kernel.built_in),
        signature_(entry_.signature),
        arguments_(arguments) {
    arguments.rows = 1;
    arguments.period = 1;
    arguments.sizes = {};
  }

  void MatchInputs(Span<ConstTensor> inputs) {
    if (inputs.empty()) FailCount(kernel_, true, 0);
    dtype_ = inputs[0].dtype();
    if (dtype_ != DType::kF32 && dtype_ != DType::kF64) {
      FailDType({kernel_, 0}, dtype_, {DType::kF32, DType::kF64});
    }
    arguments_.precision =
        dtype_ == DType::kF32 ? Precision::kFloat : Precision::kDouble;
    MatchList(inputs, 0, signature_.inputs);
  }

  void MatchOutputs(Span<Tensor> outputs) {
    MatchList(outputs, signature_.inputs, signature_.count);
  }

  void MatchAttributes(Span<Attribute> attributes) {
    const int sizes = signature_.size_count;
    arguments_.n = sizes > 0 ? arguments_.sizes[sizes - 1] : arguments_.rows;
    ReadSettings(entry_.settings, attributes, arguments_.settings);
    // In place, since copying what was just written stalls store forwarding.
    new (&arguments_.attr) LookupAttr(entry_.make_attr(arguments_));
  }

  void CheckMemory() const {
    uint64_t output_bytes = 0;
    for (size_t i = 0; i < signature_.count; ++i) {
      const Operand& operand = signature_.operands[i];
      const Extent extent = extents_[i];
      if (extent.bytes == 0) continue;
      CheckAddress({kernel_, i}, extent, BytesOf(operand));
      if (operand.index_limit) CheckIndices(i);
      if (i < signature_.inputs) continue;
      output_bytes |= extent.bytes;
      for (size_t other = 0; other < i; ++other) {
        if (extent.Overlaps(extents_[other])) CheckInPlace(i, other);
      }
    }
    arguments_.has_work = output_bytes != 0;
  }

  TensorType TypeOf(const Operand& operand) const {
    return {operand.dtype.value_or(dtype_),
            ShapeOf(operand, leading_, arguments_.sizes)};
  }

 private:
  int BytesOf(const Operand& operand) const {
    return operand.dtype ? ElementBytes(*operand.dtype)
                         : ElementBytes(arguments_.precision);
  }

  template <class View>
  void MatchList(Span<View> tensors, size_t first, size_t last) {
    if (tensors.size() > last - first) {
      FailCount(kernel_, first == 0, tensors.size());
    }
    for (size_t i = first; i < last; ++i) {
      const bool given = i - first < tensors.size();
      if (!signature_.operands[i].optional) {
        if (!given) FailCount(kernel_, first == 0, tensors.size());
      } else if (!given || IsLeftOut(tensors[i - first])) {
        arguments_.data[i] = nullptr;
        arguments_.row_bytes[i] = 0;
        extents_[i] = {};
        continue;
      }
      Match(i, tensors[i - first]);
    }
  }

  // Tensor() is empty, and a jk_tensor of zeros has rank 0.
  static bool IsLeftOut(const ConstTensor& tensor) {
    return tensor.data() == nullptr &&
           (tensor.size() == 0 || tensor.shape().rank() == 0);
  }

  // One pass over the shape compares it with the pattern and finds its size.
  [[gnu::always_inline]] void Match(size_t index, const ConstTensor& tensor) {
    const Operand& operand = signature_.operands[index];
    const Place place{kernel_, index};
    const DType dtype = operand.dtype.value_or(dtype_);
    if (tensor.dtype() != dtype) FailDType(place, tensor.dtype(), {dtype});

    const Shape& shape = tensor.shape();
    const int lead = shape.rank() - operand.rank;
    bool exact = lead == 0;
    if (operand.binds_leading) {
      BindLeading(place, shape, lead);
      exact = true;
    } else if (operand.has_leading) {
      exact = lead == static_cast<int>(leading_.size());
      for (int i = 0; exact && i < lead; ++i) exact = shape[i] == leading_[i];
    }
    int64_t bytes = BytesOf(operand);
    bool overflows = false;
    for (int i = 0; i < operand.rank; ++i) {
      const Axis& axis = operand.axes[i];
      if (axis.binds) BindSize(place, shape, lead, i);
      const int64_t length = Length(axis, arguments_.sizes);
      exact = exact && shape[lead + i] == length;
      overflows |= __builtin_mul_overflow(bytes, length, &bytes);
    }
    if (operand.repeats) {
      const int period = CheckedPeriod(place, shape);
      if (std::exchange(has_period_, true) && period != arguments_.period) {
        FailPattern(place, shape, ", with the same `*` as before");
      }
      arguments_.period = period;
    } else if (!exact) {
      CheckLayout(place, shape);
    }
    arguments_.row_bytes[index] = bytes;
    if (operand.has_leading) {
      const int rows = operand.repeats ? arguments_.period : arguments_.rows;
      overflows |= __builtin_mul_overflow(bytes, rows, &bytes);
    }
    if (overflows) FailSize(place, shape);
    arguments_.data[index] = const_cast<void*>(tensor.data());
    extents_[index] = {reinterpret_cast<uintptr_t>(tensor.data()),
                       static_cast<uint64_t>(bytes)};
  }

  void BindLeading(Place place, const Shape& shape, int lead) {
    if (lead < 0) FailPattern(place, shape, "");
    leading_ = {shape.begin(), static_cast<size_t>(lead)};
    int64_t rows = 1;
    for (const int64_t dim : leading_) {
      if (!IsSize(dim) || !IsSize(rows *= dim)) FailSize(place, shape);
    }
    arguments_.rows = static_cast<int>(rows);
  }

  void BindSize(Place place, const Shape& shape, int lead, int index) {
    const Axis& axis = signature_.operands[place.operand].axes[index];
    if (lead < 0) FailPattern(place, shape, "");
    if (!IsSize(shape[lead + index])) FailSize(place, shape);
    int size = static_cast<int>(shape[lead + index]) - axis.offset;
    if (size < 0) FailPattern(place, shape, "");
    if (axis.factor != 1) {
      if (size % axis.factor != 0) FailPattern(place, shape, "");
      size /= axis.factor;
    }
    arguments_.sizes[axis.size] = size;
  }

  [[gnu::noinline]] void CheckLayout(Place place, const Shape& shape) const {
    const Shape wanted = TypeOf(signature_.operands[place.operand]).shape;
    if (!SameLayout(shape, wanted)) {
      FailPattern(place, shape, " = " + to_string(wanted));
    }
  }

  [[gnu::noinline]] int CheckedPeriod(Place place, const Shape& shape) const {
    const Operand& operand = signature_.operands[place.operand];
    const Shape whole = TypeOf(operand).shape;
    // Axes of length 1 count here, since NumPy would stretch them.
    const int64_t* first =
        std::ranges::find_if(shape, [](int64_t dim) { return dim != 1; });
    const auto rank = std::max<ptrdiff_t>(shape.end() - first, operand.rank);
    if (rank > whole.rank() || rank > shape.rank() ||
        !std::equal(whole.end() - rank, whole.end(), shape.end() - rank)) {
      FailPattern(place, shape, ", a last part of " + to_string(whole));
    }
    const int64_t period =
        Shape(whole.end() - rank, whole.end() - operand.rank).elements();
    return IsSize(period) ? static_cast<int>(period)
                          : 0;  // else there are no rows
  }

  [[noreturn, gnu::cold]] void FailPattern(Place place, const Shape& shape,
                                           std::string_view value) const {
    const Piece pattern = signature_.operands[place.operand].shape;
    FailShape(place, shape, Concat("but must be ", signature_[pattern], value));
  }

  // Equal patterns mean that each element is read at the place where it is
  // written, which equal shapes alone do not: think of a square matrix product.
  void CheckInPlace(size_t output, size_t other) const {
    const Operand& a = signature_.operands[output];
    const Operand& b = signature_.operands[other];
    if (!entry_.in_place || other >= signature_.inputs ||
        extents_[output] != extents_[other] || a.dtype != b.dtype ||
        signature_[a.shape] != signature_[b.shape]) {
      FailOverlap({kernel_, output}, {kernel_, other});
    }
  }

  [[gnu::noinline]] void CheckIndices(size_t index) const {
    const Operand& operand = signature_.operands[index];
    const std::span<const int64_t> indices(
        static_cast<const int64_t*>(arguments_.data[index]),
        extents_[index].bytes / sizeof(int64_t));
    const uint64_t limit = arguments_.sizes[*operand.index_limit];
    const auto outside = std::ranges::find_if(
        indices, [limit](uint64_t value) { return value >= limit; });
    if (outside == indices.end()) return;
    throw CodedError(
        StatusCode::kOutOfRange,
        Concat(Describe({kernel_, index}), "[", outside - indices.begin(),
               "] = ", *outside, " is outside a table of ", limit, " rows"));
  }

  const Kernel& kernel_;
  const Entry& entry_;
  const Signature& signature_;
  Arguments& arguments_;
  DType dtype_ = DType::kF32;
  bool has_period_ = false;
  Span<int64_t> leading_;
  Extent extents_[kMostOperands];
};

}  // namespace

Shape ShapeOf(const Operand& operand, Span<int64_t> leading,
              const std::array<int, kMostSizes>& sizes) {
  int64_t dims[Shape::kMaxRank + std::size(Operand().axes)];
  int64_t* end = dims;
  if (operand.has_leading) end = std::copy(leading.begin(), leading.end(), end);
  for (int i = 0; i < operand.rank; ++i)
    *end++ = Length(operand.axes[i], sizes);
  return {dims, end};
}

Arguments CheckArguments(const Kernel& kernel, Span<ConstTensor> inputs,
                         Span<Tensor> outputs, Span<Attribute> attributes) {
  Arguments arguments;
  Matcher matcher(kernel, arguments);
  matcher.MatchInputs(inputs);
  matcher.MatchOutputs(outputs);
  matcher.MatchAttributes(attributes);
  matcher.CheckMemory();
  return arguments;
}

void InferBuiltIn(const Kernel& kernel, Span<ConstTensor> inputs,
                  Span<Attribute> attributes,
                  std::vector<TensorType>& outputs) {
  Arguments arguments{};
  Matcher matcher(kernel, arguments);
  matcher.MatchInputs(inputs);
  matcher.MatchAttributes(attributes);
  const Signature& signature = kernel.built_in->signature;
  for (int i = signature.inputs; i < signature.count; ++i) {
    outputs.push_back(matcher.TypeOf(signature.operands[i]));
  }
}

}  // namespace jitkern::catalog
