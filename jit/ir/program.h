// The IR as plain data: one straight-line formula, to be evaluated at every
// point of batches x rows x columns, and the memory that it reads and writes.
#ifndef JITKERN_JIT_IR_PROGRAM_H_
#define JITKERN_JIT_IR_PROGRAM_H_

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "jit/base/key.h"
#include "jit/ir/argument.h"
#include "jit/math/primitives.h"
#include "jitkern/tensor.h"

namespace jitkern::ir {

// In place of an index into one of a Program's vectors.
constexpr int kAbsent = -1;

// A size, a stride or a pointer: a literal, or a Word, which is an integer that
// the function computes from its arguments.
struct Integer {
  // NOLINTNEXTLINE(google-explicit-constructor)
  Integer(int64_t literal = 0) : literal(literal) {}

  bool is_literal() const { return word == kAbsent; }
  bool operator==(const Integer&) const = default;

  int64_t literal;
  int word = kAbsent;
};

struct Word {
  enum class Kind : uint8_t {
    kArgument,      // the integer or pointer `argument`
    kInt32Field,    // what is `right` bytes after the pointer `left`
    kInt64Field,    // likewise
    kProduct,       // left * right
    kCeilQuotient,  // left / right, rounded up; left >= 0, right >= 1
  };

  bool operator==(const Word&) const = default;

  Kind kind;
  Integer left = 0;
  Integer right = 0;
  Argument argument = {};
};

// An array. Its element at a point is base[start + batch * batch_stride +
// row * row_stride + column / repeat * column_stride].
struct Stream {
  bool operator==(const Stream&) const = default;
  bool by_row() const { return row_stride != 0; }
  bool by_column() const { return column_stride != 0; }

  Integer base;
  Integer row_stride = 0;
  Integer column_stride = 0;
  Integer batch_stride = 0;
  // Of the elements; by default the program's own, and never wider, except in a
  // row picker. Loads widen. Stores narrow as NarrowElement() does.
  std::optional<DType> type = std::nullopt;
  int64_t start = 0;
  // The neighbouring columns that share an element: 1, or 2 for loads from a
  // plain stream where the columns are an even literal.
  int repeat = 1;
  // The stream of int64 whose element, in place of `row`, picks this one's row.
  int row_picker = kAbsent;
  // A null base drops the stores. Only for one value a row, without batches.
  bool nullable = false;
};

enum class Op : uint8_t {
  // No inputs.
  kConstant,       // `immediate` is the bits of a double
  kFloatArgument,  // `float_argument` of the program
  kInteger,        // `integer`, converted
  kRowIndex,
  kColumnIndex,
  kLoad,  // from `stream`, `immediate` elements further on
  // The primitives of jit/math/primitives.h.
  kAdd,
  kSub,
  kMul,
  kDiv,
  kSqrt,
  kFma,
  kFms,
  kFnma,
  kMin,
  kMax,
  kIfLess,
  kIfLessOrEqual,
  kIfEqual,
  kIfUnordered,
  kIfUsuallyLess,  // its last input waits for no pass that the others do not
  kAnd,
  kAndNot,
  kOr,
  kXor,
  kAddBits,
  kSubBits,
  kShiftLeft,   // by `immediate`
  kShiftRight,  // by `immediate`
  kLookup,      // in table number `immediate`
  kLdexp,
  // The columns are an even literal. The interpreter must be going along rows.
  kTurnPairs,
  // Its input, which later passes may read back from `stream` rather than
  // compute again. The stream has the program's type, and its old contents may
  // be lost from then on.
  kStash,
  // Reductions, in any order, over the first `integer` points of the axis.
  // A rare one has two more inputs: the comparison of the kIfUsuallyLess that
  // alone needs it. It runs along a row, and adds no stage.
  kSumOf,
  kMaxOf,      // NaN if any input is
  kFastMaxOf,  // unspecified if any input is NaN
};

// As listings spell it: "fma", "if_less".
const char* to_string(Op op);

constexpr bool IsReduction(Op op) {
  return op == Op::kSumOf || op == Op::kMaxOf || op == Op::kFastMaxOf;
}

// The loops that a value is not invariant in: a set of these bits.
enum Variance : uint8_t {
  kUniform = 0,
  kByRow = 1,
  kByColumn = 2,
  kByBoth = kByRow | kByColumn,
};

struct Node {
  bool operator==(const Node&) const = default;

  Op op;
  // Earlier nodes.
  std::array<int, 4> inputs = {kAbsent, kAbsent, kAbsent, kAbsent};
  int stream = kAbsent;
  int64_t immediate = 0;
  Integer integer = 0;
  Variance variance = kUniform;
  int stage = 0;  // the longest chain of reductions that leads here
};

inline bool IsRareReduction(const Node& node) {
  return IsReduction(node.op) && node.inputs[1] != kAbsent;
}

// Every load of a point comes before its stores, so an output may be an input.
struct Store {
  int stream;
  int64_t offset;
  int node;
};

struct Program {
  Precision precision = Precision::kFloat;
  Integer batches = 1;
  Integer rows = 1;
  Integer columns = 1;
  // Bounds, which for a literal extent are its value.
  int64_t max_rows = 1;
  int64_t min_columns = 0;
  int64_t max_columns = INT64_MAX;
  // What reductions remove: kByColumn along a row, or kByRow down a column.
  Variance reduced = kByColumn;
  Argument float_argument;  // a program reads one at most

  std::vector<Word> words;
  std::vector<Stream> streams;
  std::vector<math::Table> tables;
  std::vector<Node> nodes;
  std::vector<Store> stores;
};

inline Variance VarianceOf(const Stream& stream) {
  return static_cast<Variance>((stream.by_row() ? kByRow : kUniform) |
                               (stream.by_column() ? kByColumn : kUniform));
}

inline DType TypeOf(const Program& program, const Stream& stream) {
  return stream.type.value_or(DTypeOf(program.precision));
}

// Whether its columns differ, but are not known to be neighbours.
inline bool IsStrided(const Stream& stream) {
  return stream.by_column() && stream.column_stride != 1;
}

// Whether a vector of its elements is a vector of the program's as it lies.
inline bool IsPlain(const Program& program, const Stream& stream) {
  return TypeOf(program, stream) == DTypeOf(program.precision) &&
         !IsStrided(stream);
}

// Whether it stores one value for each line that reductions run along.
bool IsLineStore(const Program& program, const Store& store);

std::vector<int> NodesOf(const std::vector<Store>& stores);

// The nodes that `roots` need, themselves included, in order of evaluation.
// A node for which `is_known` holds is left out, with all that only it needs.
std::vector<int> Dependencies(
    const Program& program, const std::vector<int>& roots,
    const std::function<bool(int)>& is_known = nullptr);
// The same, without what only the rare side of a kIfUsuallyLess needs.
std::vector<int> UsualDependencies(
    const Program& program, const std::vector<int>& roots,
    const std::function<bool(int)>& is_known = nullptr);

// The inputs that are always computed before `node`.
inline std::span<const int> UsualInputs(const Node& node) {
  return std::span(node.inputs).first(node.op == Op::kIfUsuallyLess ? 3 : 4);
}
inline int RareInput(const Node& choice) { return choice.inputs[3]; }

}  // namespace jitkern::ir

#endif  // JITKERN_JIT_IR_PROGRAM_H_
