#ifndef JITKERN_GEN_IR_BUILDER_H_
#define JITKERN_GEN_IR_BUILDER_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "gen/ir/arguments.h"
#include "gen/ir/value.h"
#include "jit/ir/program.h"
#include "jit/target/target.h"

namespace jitkern::gen {

using ir::Integer;
using ir::Stream;

// Records a kernel:
//
//   b.Rows(b.Read(rows)).Columns(b.Read(n));
//   const Value value = b.Load(b.Matrix(x));
//   b.Store(b.Matrix(y), value / RowSum(value));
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
  Builder& Rows(Integer count, int64_t at_most = INT64_MAX);
  Builder& Columns(Integer count, int64_t at_least = 0,
                   int64_t at_most = INT64_MAX);
  // Makes the rows the inner loop, and reductions run down the columns.
  Builder& WalkDownColumns();

  // The function's arguments. A pointer is read as its address.
  Integer Read(ir::Argument argument);
  Value Read(Float argument);
  // A member that is a pointer, an int64_t or an int.
  template <class T, class Member>
  Integer Field(Struct<T> pointer, Member T::*member) {
    static_assert(sizeof(Member) == 8 || std::is_same_v<Member, int>);
    return Intern({sizeof(Member) == 8 ? ir::Word::Kind::kInt64Field
                                       : ir::Word::Kind::kInt32Field,
                   Read(pointer), OffsetOf(member)});
  }
  // The pointer or int64_t that is `offset` bytes after `pointer`.
  Integer Field(Integer pointer, size_t offset);
  Integer Product(Integer a, Integer b);
  Integer CeilQuotient(Integer a, Integer b);

  // Dense arrays, by shape. Change a Stream's fields for any other layout.
  Stream Matrix(Array array);  // batches x rows x columns
  Stream Row(Array array);     // one value a column
  Stream Column(Array array);  // one value a row
  Stream Scalar(Array array);
  // The rows of a table, as wide as the columns, that int64 `indices` pick.
  Stream PickedRows(Stream table, const Stream& indices);

  Value Constant(double value);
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
  // A sum along the row, for the rare side of an IfUsuallyLess(a, b, ...) whose
  // `a` comes from a reduction. It runs just before the first pass that needs
  // that choice, and may read only such columns' values as that pass does.
  Value RareRowSum(Value value, Value a, Value b);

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

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_IR_BUILDER_H_
