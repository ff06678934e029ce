#include "tests/ir/random_program.h"

#include <algorithm>

#include "jit/math/activations.h"

namespace jitkern::test {

using gen::Value;
using ir::Op;

RandomProgram::RandomProgram(uint64_t seed, Isa isa, Precision precision,
                             bool reduces)
    : random_(seed), b_(isa, precision) {
  down_columns_ = reduces && Below(3) == 0;
  batches_ = Below(4) == 0 ? 2 : 1;
  rows_ = Below(3) == 0 ? 1 : Below(12);
  columns_ = Below(4) == 0 ? Below(700) : Below(70);
  padded_columns_ = columns_ + Below(2) * 3;
  b_.Batches(Size(batches_)).Rows(Size(rows_));
  const int64_t most_columns = Below(2) == 0 ? padded_columns_ : INT64_MAX;
  b_.Columns(Size(columns_), columns_, most_columns);
  row_stride_ = Size(padded_columns_);

  const bool is_large = Below(4) == 0;
  for (int i = Below(is_large ? 20 : 3); i >= 0; --i) AddInput();
  values_ = integers_;
  values_.push_back(b_.FloatArgument());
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

ir::Integer RandomProgram::Size(int64_t size) {
  sizes_.push_back(size);
  if (Below(3) > 0) return size;
  return b_.Field(b_.Pointer(0), (sizes_.size() - 1) * sizeof(int64_t));
}

ir::Integer RandomProgram::NewArray(Role role, int64_t size) {
  arrays_.push_back({role, size});
  return b_.Field(b_.Pointer(0),
                  (kSizeFields + arrays_.size() - 1) * sizeof(int64_t));
}

ir::Stream RandomProgram::NewStream(Role role, ir::Variance variance) {
  const bool by_row = (variance & ir::kByRow) != 0;
  const bool by_column = (variance & ir::kByColumn) != 0;
  const int64_t size = (by_row ? rows_ : 1) * (by_column ? padded_columns_ : 1);
  // The last row has no padding, so that a stray access meets the guard page.
  const int64_t padding =
      by_column && size > 0 ? padded_columns_ - columns_ : 0;
  return {.base = NewArray(role, batches_ * size - padding),
          .row_stride = by_row && by_column ? row_stride_ : by_row,
          .column_stride = by_column,
          .batch_stride = size};
}

void RandomProgram::AddInput() {
  ir::Stream stream;
  if (Below(8) == 0) {
    const ir::Integer indices = NewArray(Role::kRowIndices, rows_);
    stream = b_.PickedRows(NewArray(Role::kInput, kTableRows * columns_),
                           gen::Builder::Column(indices));
  } else if (Below(2) == 0) {
    stream =
        in_place_.emplace_back(NewStream(Role::kInputAndOutput, ir::kByBoth));
  } else {
    stream = NewStream(Role::kInput, static_cast<ir::Variance>(Below(4)));
  }
  integers_.push_back(b_.Load(stream));
}

Value RandomProgram::Reduce(Op reduction, Value value) {
  return down_columns_ ? b_.DownColumn(reduction, value)
                       : gen::AlongRow(reduction, value);
}

Value RandomProgram::Reduction() {
  const Value a = Any(values_);
  const Value b = Any(values_);
  const Value i = Any(integers_);
  const Value j = Any(integers_);
  // Adding zero removes -0, which a maximum may or may not prefer to +0.
  switch (Below(5)) {
    case 0:
      return Reduce(Op::kSumOf, i) + 0.0;
    case 1:
      return Reduce(Op::kSumOf, i * j) + 0.0;
    case 2:
      return Reduce(Op::kSumOf, IfLess(a, b, i, j)) + 0.0;
    case 3:
      return Reduce(Op::kFastMaxOf, IfLess(a, b, i, j)) + 0.0;
    default:
      return Reduce(Op::kMaxOf, a) + 0.0;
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
  switch (Below(22)) {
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
