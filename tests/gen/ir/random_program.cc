#include "tests/gen/ir/random_program.h"

#include <algorithm>

#include "jit/math/activations.h"

namespace jitkern::test {

using gen::Value;
using ir::Op;

constexpr auto kArguments = gen::kArguments<void (*)(const int64_t*, float)>;

RandomProgram::RandomProgram(uint64_t seed, Isa isa, Precision precision,
                             bool reduces)
    : random_(seed), b_(isa, precision) {
  down_columns_ = reduces && Below(3) == 0;
  batches_ = Below(4) == 0 ? 2 : 1;
  rows_ = Below(3) == 0 ? 1 : Below(12);
  columns_ = Below(4) == 0 ? Below(700) : Below(70);
  padded_columns_ = columns_ + Below(2) * 3;
  b_.Batches(Size(batches_)).Rows(Size(rows_));
  const int64_t max_columns = Below(2) == 0 ? padded_columns_ : INT64_MAX;
  b_.Columns(Size(columns_), columns_, max_columns);
  row_stride_ = Size(padded_columns_);
  column_stride_ = Size(rows_ + 1);
  all_plain_ = Below(2) == 0;
  if (down_columns_) b_.WalkDownColumns();

  const bool is_large = Below(4) == 0;
  for (int i = Below(is_large ? 20 : 3); i >= 0; --i) AddInput();
  values_ = integers_;
  values_.push_back(b_.Read(std::get<gen::Float>(kArguments)));
  values_.push_back(b_.Convert(b_.program().rows));
  values_.push_back(b_.RowIndex());
  values_.push_back(b_.ColumnIndex());
  std::reverse(values_.begin(), values_.end());
  for (int i = Below(is_large ? 80 : 8); i > 0; --i) {
    values_.push_back(reduces && Below(4) == 0 ? Reduction() : Operation());
  }
  if (reduces) values_.push_back(Reduction());
  for (int i = Below(is_large ? 12 : 2); i >= 0; --i) AddOutput();
  if (reduces) {
    b_.Store(
        NewStream(Role::kOutput, down_columns_ ? ir::kByColumn : ir::kByRow),
        Reduction());
  }
}

// Later values are likelier, so that formulas grow deep.
Value RandomProgram::Any(const std::vector<Value>& values) {
  const int count = static_cast<int>(values.size());
  return values[count - 1 - Below(Below(2) == 0 ? count : std::min(count, 3))];
}

ir::Integer RandomProgram::Field(size_t index) {
  return b_.Field(b_.Read(std::get<gen::Array>(kArguments)),
                  index * sizeof(int64_t));
}

ir::Integer RandomProgram::Size(int64_t size) {
  sizes_.push_back(size);
  if (Below(3) > 0) return size;
  return Field(sizes_.size() - 1);
}

ir::Integer RandomProgram::NewArray(Role role, int64_t size, DType type) {
  arrays_.push_back({role, size, type});
  return Field(kSizeFields + arrays_.size() - 1);
}

DType RandomProgram::AnyType() {
  using enum DType;
  constexpr DType kTypes[] = {kF32, kF16, kBF16, kI8, kU8, kI32, kBool};
  return all_plain_ || Below(3) == 0 ? DTypeOf(program().precision)
                                     : kTypes[Below(std::size(kTypes))];
}

ir::Stream RandomProgram::NewStream(Role role, ir::Variance variance) {
  const bool by_row = (variance & ir::kByRow) != 0;
  const bool by_column = (variance & ir::kByColumn) != 0;
  ir::Stream stream;
  stream.type =
      role == Role::kScratch ? DTypeOf(program().precision) : AnyType();
  // The last line has no padding, so that a stray access meets the guard page.
  int64_t size = (by_row ? rows_ : 1) * (by_column ? padded_columns_ : 1);
  int64_t padding = by_column ? padded_columns_ - columns_ : 0;
  stream.row_stride = by_row && by_column ? row_stride_ : by_row;
  stream.column_stride = by_column;
  if (by_column && !all_plain_ && Below(3) == 0) {
    size = columns_ * (rows_ + 1);
    padding = by_row ? 1 : rows_;
    stream.row_stride = by_row;
    stream.column_stride = column_stride_;
  }
  stream.base =
      NewArray(role, size > 0 ? batches_ * size - padding : 0, *stream.type);
  stream.batch_stride = size;
  return stream;
}

void RandomProgram::AddInput() {
  ir::Stream stream;
  if (Below(8) == 0) {
    const ir::Stream indices = {
        .base = NewArray(Role::kRowIndices, rows_, DType::kI64),
        .row_stride = 1,
        .type = DType::kI64};
    const DType type = AnyType();
    stream = b_.PickedRows(
        {.base = NewArray(Role::kInput, kTableRows * columns_, type),
         .type = type},
        indices);
  } else if (Below(2) == 0) {
    stream =
        in_place_.emplace_back(NewStream(Role::kInputAndOutput, ir::kByBoth));
  } else {
    stream = NewStream(Role::kInput, static_cast<ir::Variance>(Below(4)));
  }
  integers_.push_back(b_.Load(stream));
}

Value RandomProgram::Reduction() {
  const Value a = Any(values_);
  const Value b = Any(values_);
  const Value i = Any(integers_);
  const Value j = Any(integers_);
  // Adding zero removes -0, which a maximum may or may not prefer to +0.
  switch (Below(down_columns_ ? 5 : 6)) {
    case 0:
      return b_.Reduce(Op::kSumOf, i) + 0.0;
    case 1:
      return b_.Reduce(Op::kSumOf, i * j) + 0.0;
    case 2:
      return b_.Reduce(Op::kSumOf, IfLess(a, b, i, j)) + 0.0;
    case 3:
      return b_.Reduce(Op::kFastMaxOf, IfLess(a, b, i, j)) + 0.0;
    case 4:
      return b_.Reduce(Op::kMaxOf, a) + 0.0;
    default: {
      const Value usual = b_.Reduce(Op::kSumOf, i) + 0.0;
      const Value rare = b_.RareRowSum(i * j, usual, 4.0) + 0.0;
      return IfUsuallyLess(usual, 4.0, usual, rare);
    }
  }
}

Value RandomProgram::Operation() {
  const Value a = Any(values_);
  const Value b = Any(values_);
  const Value c = Any(values_);
  const Value d = Any(values_);
  // Bits are taken from integers alone, as a NaN's payload is unspecified.
  const Value i = Any(integers_);
  const Value j = Any(integers_);
  switch (Below(24)) {
    case 0:
      return a + b;
    case 1:
      return a - b;
    case 2:
      return a * b;
    case 3:
      return a / (b + 0.25);
    case 4:
      return Fma(a, b, c);
    case 5:
      return Fms(a, 0.5, c);
    case 6:
      return Fnma(a, b, 3.0);
    case 7:
      return Min(a, b);
    case 8:
      return Max(a, b);
    case 9:
      return Sqrt(math::Abs(a));
    case 10:
      return IfLess(a, b, c, d);
    case 11:
      return IfLessOrEqual(a, 0.0, c, d);
    case 12:
      return IfEqual(i, j, c, 1.0);
    case 13:
      return IfUnordered(a, b, 2.0, d);
    case 14:
      return Or(And(i, j), Xor(i, j));
    case 15:
      return ShiftLeft(ShiftRight(AddBits(i, j), 2), 1);
    case 16:
      return math::Exp(a);
    case 17:
      return math::Tanh(a);
    case 18:
      return math::Sigmoid(a);
    case 19:
      return math::Gelu(a);
    case 20:
      return Fma(a, a, a);
    case 21:
      return IfUsuallyLess(a, b, c, math::Tanh(c) * i);
    case 22:
      return IfUsuallyLess(i, 8.0, a, IfUsuallyLess(j, 0.0, a * j, a - i));
    default:
      return b_.Stash(NewStream(Role::kScratch, ir::kByBoth), a);
  }
}

void RandomProgram::AddOutput() {
  if (!in_place_.empty() && Below(2) == 0) {
    b_.Store(in_place_.back(), Any(values_));
    in_place_.pop_back();
  } else {
    b_.Store(NewStream(Role::kOutput, ir::kByBoth), Any(values_));
  }
}

}  // namespace jitkern::test
