#include "gen/ir/builder.h"

#include <algorithm>
#include <bit>

#include "jit/base/arithmetic.h"

namespace jitkern::gen {
namespace {

using ir::kAbsent;
using ir::Op;
using Kind = ir::Word::Kind;

// A larger offset might not fit an instruction, and moves into the pointer.
constexpr int64_t kLargestOffset = int64_t{1} << 24;
constexpr size_t kInitialBuckets = 256;

template <class T>
int IndexOrAppend(std::vector<T>& items, const T& item) {
  const auto index = std::ranges::find(items, item) - items.begin();
  if (index == std::ssize(items)) items.push_back(item);
  return static_cast<int>(index);
}

uint64_t Hash(const ir::Node& node) {
  uint64_t hash = static_cast<uint64_t>(node.op);
  const auto mix = [&hash](uint64_t field) {
    hash = std::rotl((hash ^ field) * 0x9e3779b97f4a7c15, 29);
  };
  for (const int input : node.inputs) mix(input);
  mix(node.immediate);
  mix(node.stream);
  return hash;
}

}  // namespace

Value Value::Apply(Op op, std::initializer_list<Value> inputs,
                   int64_t immediate) {
  const Value* node = std::ranges::find_if(
      inputs, [](const Value& input) { return input.builder_ != nullptr; });
  return node->builder_->Intern({.op = op, .immediate = immediate}, inputs);
}

bool IsDouble(const Value& a) {
  return a.builder_->program().precision == Precision::kDouble;
}

bool HasLdexp(const Value& a) { return a.builder_->has_ldexp_; }

Value Lookup(const math::Table& table, Value index) {
  return Value::Apply(Op::kLookup, {index},
                      IndexOrAppend(index.builder_->program_.tables, table));
}

Builder::Builder(Isa isa, Precision precision)
    : has_ldexp_(isa == Isa::kAvx512), buckets_(kInitialBuckets, kAbsent) {
  program_.precision = precision;
  program_.nodes.reserve(kInitialBuckets / 2);
}

Builder& Builder::Batches(Integer count) {
  program_.batches = count;
  return *this;
}

Builder& Builder::Rows(Integer count, int64_t at_most) {
  program_.max_rows = count.is_literal() ? count.literal : at_most;
  program_.rows = count;
  return *this;
}

Builder& Builder::Columns(Integer count, int64_t at_least, int64_t at_most) {
  program_.min_columns = count.is_literal() ? count.literal : at_least;
  program_.max_columns = count.is_literal() ? count.literal : at_most;
  program_.columns = count;
  return *this;
}

Builder& Builder::WalkDownColumns() {
  program_.reduced = ir::kByRow;
  return *this;
}

Integer Builder::Read(ir::Argument argument) {
  return Intern({.kind = Kind::kArgument, .argument = argument});
}

Value Builder::Read(Float argument) {
  program_.float_argument = argument;
  return Intern({.op = Op::kFloatArgument});
}

Integer Builder::Field(Integer pointer, size_t offset) {
  return Intern({Kind::kInt64Field, pointer, static_cast<int64_t>(offset)});
}

Integer Builder::Product(Integer a, Integer b) {
  if (a.is_literal() && b.is_literal()) return a.literal * b.literal;
  if (a == 1) return b;
  if (b == 1) return a;
  return Intern({Kind::kProduct, a, b});
}

Integer Builder::CeilQuotient(Integer a, Integer b) {
  if (a.is_literal() && b.is_literal()) return CeilDiv(a.literal, b.literal);
  return Intern({Kind::kCeilQuotient, a, b});
}

Stream Builder::Matrix(Array array) {
  Stream matrix = Row(array);
  matrix.row_stride = program_.columns;
  if (program_.batches != 1) {
    matrix.batch_stride = Product(program_.rows, program_.columns);
  }
  return matrix;
}

Stream Builder::Row(Array array) {
  return {.base = Read(array), .column_stride = 1, .type = array.type};
}

Stream Builder::Column(Array array) {
  return {.base = Read(array), .row_stride = 1, .type = array.type};
}

Stream Builder::Scalar(Array array) {
  return {.base = Read(array), .type = array.type};
}

Stream Builder::PickedRows(Stream table, const Stream& indices) {
  table.row_stride = program_.columns;
  table.column_stride = 1;
  table.row_picker = IndexOrAppend(program_.streams, indices);
  return table;
}

Value Builder::Constant(double value) {
  return Intern(
      {.op = Op::kConstant, .immediate = std::bit_cast<int64_t>(value)});
}

Value Builder::Convert(Integer integer) {
  if (integer.is_literal()) {
    return Constant(static_cast<double>(integer.literal));
  }
  return Intern({.op = Op::kInteger, .integer = integer});
}

Value Builder::RowIndex() {
  return Intern({.op = Op::kRowIndex, .variance = ir::kByRow});
}

Value Builder::ColumnIndex() {
  return Intern({.op = Op::kColumnIndex, .variance = ir::kByColumn});
}

Value Builder::Load(Stream stream, int64_t offset) {
  const int index = Intern(stream, offset);
  return Intern({.op = Op::kLoad,
                 .stream = index,
                 .immediate = offset,
                 .variance = VarianceOf(stream)});
}

void Builder::Store(Stream stream, Value value, int64_t offset) {
  const int index = Intern(stream, offset);
  program_.stores.push_back({index, offset, NodeOf(value)});
}

Value Builder::Stash(const Stream& stream, Value value) {
  return Intern({.op = Op::kStash,
                 .stream = IndexOrAppend(program_.streams, stream),
                 .variance = ir::kByBoth},
                {value});
}

Value Builder::Reduce(Op reduction, Value value) {
  const bool down = program_.reduced == ir::kByRow;
  return Intern(
      {.op = reduction, .integer = down ? program_.rows : program_.columns},
      {value});
}

Value Builder::AlongRow(Op reduction, Value value, Integer count) {
  return Intern({.op = reduction, .integer = count}, {value});
}

Value Builder::RareRowSum(Value value, Value a, Value b) {
  return Intern({.op = Op::kSumOf, .integer = program_.columns}, {value, a, b});
}

Integer Builder::Intern(const ir::Word& word) {
  Integer integer;
  integer.word = IndexOrAppend(program_.words, word);
  return integer;
}

int Builder::Intern(Stream stream, int64_t& offset) {
  if (offset > kLargestOffset) stream.start += std::exchange(offset, 0);
  return IndexOrAppend(program_.streams, stream);
}

Value Builder::Intern(ir::Node node, std::initializer_list<Value> inputs) {
  int variance = node.variance;
  int count = 0;
  for (const Value& input : inputs) {
    const int id = node.inputs[count++] = NodeOf(input);
    variance |= program_.nodes[id].variance;
    node.stage = std::max(node.stage, program_.nodes[id].stage);
  }
  if (IsReduction(node.op)) {
    variance = ir::kByBoth & ~program_.reduced;
    if (!IsRareReduction(node)) ++node.stage;
  }
  node.variance = static_cast<ir::Variance>(variance);

  if (2 * program_.nodes.size() >= buckets_.size()) {
    buckets_.assign(4 * buckets_.size(), kAbsent);
    for (int id = 0; id < std::ssize(program_.nodes); ++id) {
      Bucket(program_.nodes[id]) = id;
    }
  }
  int& id = Bucket(node);
  if (id == kAbsent) {
    id = static_cast<int>(program_.nodes.size());
    program_.nodes.push_back(node);
  }
  return {this, id};
}

int Builder::NodeOf(Value value) {
  return (value.builder_ != nullptr ? value : Constant(value.literal_)).node_;
}

// The bucket that holds `node`, or the empty one where it belongs.
int& Builder::Bucket(const ir::Node& node) {
  for (uint64_t probe = Hash(node);; ++probe) {
    int& id = buckets_[probe & (buckets_.size() - 1)];
    if (id == kAbsent || program_.nodes[id] == node) return id;
  }
}

}  // namespace jitkern::gen
