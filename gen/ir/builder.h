#ifndef JITKERN_GEN_IR_BUILDER_H_
#define JITKERN_GEN_IR_BUILDER_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "gen/ir/value.h"
#include "jit/ir/program.h"
#include "jit/target/target.h"

namespace jitkern::gen {

using ir::Integer;
using ir::Stream;

// Records a kernel:
//
//   b.Rows(b.Int(3)).Columns(n);
//   const Value x = b.Load(b.Matrix(b.Pointer(0)));
//   b.Store(b.Matrix(b.Pointer(1)), x / RowSum(x));
//
// Equal things are recorded once, and what no store needs is never emitted.
// Floating-point operations are never reordered or fused, except inside a sum.
class Builder {
 public:
  Builder(Isa isa, Precision precision);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  // The extents, each 1 unless set. Set them before making streams.
  Builder& Batches(Integer count);
  Builder& Rows(Integer count);
  Builder& Columns(Integer count, int64_t at_least = 0,
                   int64_t at_most = INT64_MAX);
  // Makes the rows the inner loop, as DownColumn does.
  Builder& WalkDownColumns();

  // The function's arguments, by position among its integers and pointers.
  Integer Pointer(int argument);  // or an int64_t
  Integer Int(int argument);
  // A pointer or int64_t, or an int, `offset` bytes into a struct.
  Integer Field(Integer pointer, size_t offset);
  Integer IntField(Integer pointer, size_t offset);
  Integer Product(Integer a, Integer b);
  Integer CeilQuotient(Integer a, Integer b);

  // Dense arrays, by shape. Change a Stream's fields for any other layout.
  Stream Matrix(Integer pointer);         // batches x rows x columns
  static Stream Row(Integer pointer);     // one value a column
  static Stream Column(Integer pointer);  // one value a row
  static Stream Scalar(Integer pointer);
  // The rows of a table, as wide as the columns, that int64 `indices` pick.
  Stream PickedRows(Integer table, Stream indices);

  Value Constant(double value);
  Value FloatArgument();
  Value Convert(Integer integer);
  Value RowIndex();
  Value ColumnIndex();

  // `offset` is in elements.
  Value Load(Stream stream, int64_t offset = 0);
  void Store(Stream stream, Value value, int64_t offset = 0);
  // `value`, kept in the matrix `stream` for the passes after a reduction. If
  // that may be an input, those passes must not need the input.
  Value Stash(const Stream& stream, Value value);

  // A reduction along the row, or down the column after WalkDownColumns().
  Value Reduce(ir::Op reduction, Value value);
  // A reduction along the row, over its first `count` columns.
  Value AlongRow(ir::Op reduction, Value value, Integer count);
  // A reduction down the column. A program has one kind or the other.
  Value DownColumn(ir::Op reduction, Value value);

  const ir::Program& program() const { return program_; }

 private:
  friend class Value;
  friend bool HasLdexp(const Value& a);
  friend Value Lookup(const math::Table& table, Value index);

  Integer Intern(const ir::Word& word);
  int Intern(Stream stream, int64_t& offset);
  Value Intern(ir::Node node, std::initializer_list<Value> inputs = {});
  int NodeOf(Value value);
  int& Bucket(const ir::Node& node);

  bool has_ldexp_;
  ir::Program program_;
  std::vector<int> buckets_;  // an open hash table of the nodes
};

inline Value AlongRow(ir::Op reduction, Value x) {
  return x.builder().AlongRow(reduction, x, x.builder().program().columns);
}
inline Value RowSum(Value x) { return AlongRow(ir::Op::kSumOf, x); }
inline Value RowMax(Value x) { return AlongRow(ir::Op::kMaxOf, x); }
// Cheaper, for where a NaN reaches the result by another way.
inline Value FastRowMax(Value x) { return AlongRow(ir::Op::kFastMaxOf, x); }

inline Value ColumnSum(Value x) {
  return x.builder().DownColumn(ir::Op::kSumOf, x);
}
inline Value FastColumnMax(Value x) {
  return x.builder().DownColumn(ir::Op::kFastMaxOf, x);
}

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_IR_BUILDER_H_
