#include "refer/ir/interpreter.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <limits>
#include <utility>

#include "jit/base/arithmetic.h"
#include "jit/base/narrow_float.h"
#include "refer/ir/primitives.h"
#include "refer/scalar.h"

namespace jitkern::refer {
namespace {

using ir::kAbsent;
using ir::Op;

// A node is evaluated at this many points at once, to spread its dispatch.
constexpr int kChunk = 32;

template <class Value>
Value Read(int64_t address) {
  Value value;
  std::memcpy(&value, std::bit_cast<const void*>(address), sizeof(value));
  return value;
}

}  // namespace

// One call. A line is what a reduction runs along: a row, or a column.
template <class T>
class Interpreter::Machine {
 public:
  Machine(const Interpreter& plan, std::span<const int64_t> arguments,
          float float_argument, void* scratch)
      : plan_(plan),
        program_(plan.program_),
        float_argument_(float_argument),
        words_(static_cast<int64_t*>(scratch)),
        values_(reinterpret_cast<T*>(words_ + program_.words.size())) {
    for (size_t i = 0; i < program_.words.size(); ++i) {
      words_[i] = Evaluate(program_.words[i], arguments);
    }
  }

  void Run() {
    const int64_t lines = Get(down() ? program_.columns : program_.rows);
    for (batch_ = 0; batch_ < Get(program_.batches); ++batch_) {
      for (line_ = 0; line_ < lines; ++line_) {
        for (const Task& task : plan_.tasks_) RunTask(task);
        EvaluateOnce(plan_.line_nodes_);
        for (const ir::Store& store : plan_.line_stores_) Write(store);
      }
    }
  }

 private:
  bool down() const { return program_.reduced == ir::kByRow; }
  int64_t Row(int i) const { return down() ? start_ + i : line_; }
  int64_t Column(int i) const { return down() ? line_ : start_ + i; }
  T* Values(int node) const { return values_ + int64_t{node} * kChunk; }
  int64_t Get(ir::Integer integer) const {
    return integer.is_literal() ? integer.literal : words_[integer.word];
  }

  int64_t Evaluate(const ir::Word& word,
                   std::span<const int64_t> arguments) const {
    const int64_t left = Get(word.left);
    const int64_t right = Get(word.right);
    switch (word.kind) {
      case ir::Word::Kind::kArgument: {
        const int64_t bits = arguments[word.argument.integers_before];
        return word.argument.kind == ir::Argument::Kind::kInt32
                   ? static_cast<int32_t>(bits)
                   : bits;
      }
      case ir::Word::Kind::kInt32Field:
        return Read<int32_t>(left + right);
      case ir::Word::Kind::kInt64Field:
        return Read<int64_t>(left + right);
      case ir::Word::Kind::kProduct:
        return left * right;
      case ir::Word::Kind::kCeilQuotient:
        break;
    }
    return CeilDiv(left, right);
  }

  // Where point i of the chunk is in a stream, in elements from its base.
  int64_t Index(const ir::Stream& stream, int i) const {
    int64_t row = Row(i);
    if (stream.row_picker != kAbsent) {
      const ir::Stream& picker = program_.streams[stream.row_picker];
      row = static_cast<const int64_t*>(Base(picker))[Index(picker, i)];
    }
    return stream.start + batch_ * Get(stream.batch_stride) +
           row * Get(stream.row_stride) +
           Column(i) / stream.repeat * Get(stream.column_stride);
  }

  void* Base(const ir::Stream& stream) const {
    return std::bit_cast<void*>(Get(stream.base));
  }

  bool AllLess(int a, int b) const {
    return std::equal(Values(a), Values(a) + count_, Values(b), std::less());
  }

  // For values that are the same all along the line.
  void EvaluateOnce(const std::vector<int>& nodes) {
    start_ = 0;
    count_ = 1;
    for (const int node : nodes) Evaluate(node);
  }

  void Evaluate(int id) {
    const ir::Node& node = program_.nodes[id];
    const auto fill = [this, result = Values(id)](auto value_at) {
      for (int i = 0; i < count_; ++i) result[i] = static_cast<T>(value_at(i));
    };
    switch (node.op) {
      case Op::kConstant:
        return fill([&](int) { return std::bit_cast<double>(node.immediate); });
      case Op::kFloatArgument:
        return fill([&](int) { return float_argument_; });
      case Op::kInteger:
        return fill([&](int) { return Get(node.integer); });
      case Op::kRowIndex:
        return fill([&](int i) { return Row(i); });
      case Op::kColumnIndex:
        return fill([&](int i) { return Column(i); });
      case Op::kLoad: {
        const ir::Stream& stream = program_.streams[node.stream];
        const DType type = TypeOf(program_, stream);
        return fill([&](int i) {
          return ElementAt(Base(stream), type,
                           Index(stream, i) + node.immediate);
        });
      }
      case Op::kTurnPairs:
        return fill([in = Values(node.inputs[0])](int i) {
          return i % 2 == 0 ? -in[i + 1] : in[i - 1];
        });
      case Op::kIfUsuallyLess:
        if (AllLess(node.inputs[0], node.inputs[1])) {
          return fill([in = Values(node.inputs[2])](int i) { return in[i]; });
        }
        for (const int rare : plan_.rare_nodes_.at(id)) Evaluate(rare);
        break;
      default:
        break;
    }
    const T* in[4];
    for (int i = 0; i < 4; ++i) {
      in[i] = Values(node.inputs[node.inputs[i] == kAbsent ? 0 : i]);
    }
    WithPrimitive<T>(program_, node, [&](auto f) {
      fill([&](int i) { return f(in[0][i], in[1][i], in[2][i], in[3][i]); });
    });
  }

  void Write(const ir::Store& store) {
    const ir::Stream& stream = program_.streams[store.stream];
    if (stream.nullable && Get(stream.base) == 0) return;
    for (int i = 0; i < count_; ++i) {
      NarrowElement(Values(store.node)[i], Base(stream),
                    TypeOf(program_, stream), Index(stream, i) + store.offset);
    }
  }

  template <class Body>
  void ForEachChunk(const Task& task, ir::Integer length, Body body) {
    for (start_ = 0; start_ < Get(length); start_ += kChunk) {
      count_ =
          static_cast<int>(std::min<int64_t>(kChunk, Get(length) - start_));
      for (const int node : task.nodes) Evaluate(node);
      body();
    }
  }

  void RunTask(const Task& task) {
    if (task.reduction == kAbsent) {
      return ForEachChunk(task, down() ? program_.rows : program_.columns, [&] {
        for (const ir::Store& store : plan_.point_stores_) Write(store);
      });
    }
    const ir::Node& node = program_.nodes[task.reduction];
    if (IsRareReduction(node)) {
      EvaluateOnce(task.comparison_nodes);
      if (AllLess(node.inputs[1], node.inputs[2])) return;
    }
    const bool sums = node.op == Op::kSumOf;
    Wide<T> total = sums ? 0 : -std::numeric_limits<T>::infinity();
    ForEachChunk(task, node.integer, [&] {
      for (const Wide<T> term : std::span(Values(node.inputs[0]), count_)) {
        total = sums ? total + term : MaxOrNan(total, term);
      }
    });
    std::fill_n(Values(task.reduction), kChunk, static_cast<T>(total));
  }

  const Interpreter& plan_;
  const ir::Program& program_;
  const float float_argument_;
  int64_t* const words_;
  T* const values_;  // [node][kChunk]
  int64_t batch_ = 0;
  int64_t line_ = 0;
  int64_t start_ = 0;  // of the chunk, along the line
  int count_ = 0;
};

Interpreter::Interpreter(ir::Program program) : program_(std::move(program)) {
  const auto needed_by = [this](const std::vector<int>& roots) {
    return UsualDependencies(program_, roots, [this](int id) {
      return IsReduction(program_.nodes[id].op);
    });
  };
  for (const ir::Store& store : program_.stores) {
    (IsLineStore(program_, store) ? line_stores_ : point_stores_)
        .push_back(store);
  }
  for (const int id : Dependencies(program_, NodesOf(program_.stores))) {
    const ir::Node& node = program_.nodes[id];
    if (node.op == Op::kIfUsuallyLess) {
      rare_nodes_[id] = needed_by({RareInput(node)});
    }
    if (!IsReduction(node.op)) continue;
    tasks_.push_back({id, needed_by({node.inputs[0]})});
    if (IsRareReduction(node)) {
      tasks_.back().comparison_nodes =
          needed_by({node.inputs[1], node.inputs[2]});
    }
  }
  tasks_.push_back({kAbsent, needed_by(NodesOf(point_stores_))});
  line_nodes_ = needed_by(NodesOf(line_stores_));
}

size_t Interpreter::scratch_bytes() const {
  return program_.words.size() * sizeof(int64_t) +
         program_.nodes.size() * kChunk * ElementBytes(program_.precision);
}

void Interpreter::Run(std::span<const int64_t> arguments, float float_argument,
                      void* scratch) const {
  if (program_.precision == Precision::kFloat) {
    Machine<float>(*this, arguments, float_argument, scratch).Run();
  } else {
    Machine<double>(*this, arguments, float_argument, scratch).Run();
  }
}

}  // namespace jitkern::refer
