#include "helper/catalog/matcher.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "helper/catalog/arguments.h"
#include "helper/catalog/attributes.h"
#include "jit/base/status.h"

namespace jitkern::catalog {

void Matcher::MatchAttributes(Span<Attribute> attributes) {
  const Entry& entry = *kernel_.built_in;
  const int sizes = entry.signature.size_count;
  arguments_.n = sizes > 0 ? arguments_.sizes[sizes - 1] : arguments_.rows;
  ReadAttributes(entry.attributes, attributes, arguments_.attributes);
  for (size_t i = 0; !attributes.empty() && i < entry.attributes.size(); ++i) {
    const double magnitude = std::abs(arguments_.attributes[i]);
    if (magnitude < FLT_MIN && magnitude != 0) CheckTinyAttribute(i);
  }
  // In place, since copying what was just written stalls store forwarding.
  new (&arguments_.attr) LookupAttr(entry.make_attr(arguments_));
}

// Below FLT_MIN a float loses digits. An f32 call expects that of any number,
// short of becoming 0. An f64 call does not, so it must keep float's precision.
void Matcher::CheckTinyAttribute(size_t index) const {
  const Entry& entry = *kernel_.built_in;
  const double value = arguments_.attributes[index];
  const double rounded = static_cast<float>(value);
  const bool is_lost =
      dtype_ == DType::kF32
          ? rounded == 0
          : (entry.float_attributes >> index & 1) != 0 &&
                std::abs(rounded - value) > std::abs(value) * FLT_EPSILON;
  if (!is_lost) return;
  Fail({"attribute ", entry.attributes[index].name, " = ", value,
        " is too small for the float in which the kernel takes it"});
}

TensorType Matcher::TypeOf(size_t index) const {
  const Operand& operand = signature().operands[index];
  return {operand.dtype.value_or(dtype_),
          ShapeOf(operand, leading_, arguments_.sizes)};
}

bool Matcher::HasNoAxisOrElement(const Shape& shape) {
  return shape.rank() == 0 || shape.elements() == 0;
}

int Matcher::MatchRepeated(size_t index, const Shape& shape) {
  const Operand& operand = signature().operands[index];
  // Only the axes of length 1 in front are dropped: NumPy stretches the others.
  int rank = shape.rank();
  while (rank > operand.rank && shape[shape.rank() - rank] == 1) --rank;
  const int lead = rank - operand.rank;
  const int64_t* dim = shape.end() - rank;
  bool fits = lead >= 0 && lead <= std::ssize(leading_);
  int64_t period = 1;
  for (int i = -lead; fits && i < 0; ++i) {
    fits = *dim == leading_.end()[i] && IsSize(period *= *dim++);
  }
  for (int i = 0; fits && i < operand.rank; ++i) {
    fits = *dim++ == operand.axes[i].Length(arguments_.sizes);
  }
  if (!fits) {
    FailPattern(index, shape,
                ", a last part of " + to_string(TypeOf(index).shape));
  }
  if (std::exchange(has_repeated_operand_, true) &&
      period != arguments_.period) {
    FailPattern(index, shape, ", with the same `*` as before");
  }
  return arguments_.period = static_cast<int>(period);
}

void Matcher::CheckLayout(size_t index, const Shape& shape) const {
  const Shape wanted = TypeOf(index).shape;
  if (!SameLayout(shape, wanted)) {
    FailPattern(index, shape, " = " + to_string(wanted));
  }
}

void Matcher::CheckInPlace(size_t output, size_t other) const {
  if (extents_[output] != extents_[other] ||
      !kernel_.built_in->MayOverwrite(output, other)) {
    FailOverlap({kernel_, output}, {kernel_, other});
  }
}

void Matcher::CheckIndices(size_t index) const {
  const std::span<const int64_t> indices(
      static_cast<const int64_t*>(arguments_.data[index]),
      extents_[index].bytes / sizeof(int64_t));
  const uint64_t limit =
      arguments_.sizes[*signature().operands[index].index_limit];
  // Without a branch, so that it is vectorised.
  uint64_t signs = 0;
  for (const uint64_t value : indices) signs |= value | (limit - 1 - value);
  if (static_cast<int64_t>(signs) >= 0) return;
  const auto outside = std::ranges::find_if(
      indices, [limit](uint64_t value) { return value >= limit; });
  throw CodedError(
      StatusCode::kOutOfRange,
      Concat(Describe({kernel_, index}), "[", outside - indices.begin(),
             "] = ", *outside, " is outside a table of ", limit, " rows"));
}

void Matcher::FailDTypeOf(size_t index, DType given) const {
  FailDType({kernel_, index}, given,
            {signature().operands[index].dtype.value_or(dtype_)});
}

void Matcher::FailSize(size_t index, const Shape& shape) const {
  FailShape({kernel_, index}, shape,
            "which is negative or too large: each size, and the product of "
            "`...`, is at most 2^31 - 1");
}

void Matcher::FailPattern(size_t index, const Shape& shape,
                          std::string_view detail) const {
  const TextRange pattern = signature().operands[index].shape;
  FailShape({kernel_, index}, shape,
            Concat("but must be ", signature()[pattern], detail));
}

}  // namespace jitkern::catalog
