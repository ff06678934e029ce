#include "graph/compile/recorder.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "graph/compile/stash.h"
#include "graph/model/formulas.h"
#include "graph/model/limits.h"
#include "helper/runtime/runtime.h"
#include "jit/base/error.h"

namespace jitkern::graph {
namespace {

using gen::Value;
using ir::Integer;

// A longer row gains nothing from code for its length, and may have to be
// shared among threads.
constexpr int64_t kMaxFixedRowLength = 1 << 14;

class Recorder {
 public:
  Recorder(const Fusion& fusion, int index, Memory& memory)
      : fusion_(fusion),
        index_(index),
        group_(fusion.groups[index]),
        memory_(memory),
        b_(GetRuntime().target.isa, group_.dtype == DType::kF64
                                        ? Precision::kDouble
                                        : Precision::kFloat) {}

  Kernel Record(Backend backend) && {
    FindOperands();
    MergeAxes();
    SetExtents();
    for (const int id : loads_) {
      const Location location =
          id == group_.product ? ProductLocation() : memory_.Locate(id);
      Define(id, b_.Load(AddOperand(id, location)));
    }
    for (const int id : group_.nodes) Define(id, Compute(id));
    std::vector<int> matrices;  // stores that can hold a stash
    for (const int id : stores_) {
      const ir::Stream stream = AddOperand(id, memory_.Locate(id));
      b_.Store(stream, ValueOf(id));
      layout_.stores_per_row |= !stream.by_column();
      if (stream.by_column()) matrices.push_back(id);
    }
    ir::Program program = layout_.reduces ? Stashed(matrices) : b_.program();
    const int last = stores_.back();
    return {Concat("Graph_", OperatorName(node(last))), std::move(layout_),
            std::move(program), backend};
  }

 private:
  const Node& node(int id) const { return fusion_.nodes[id]; }
  bool is_epilogue() const { return group_.product != kNowhere; }
  bool IsComputedHere(int id) const {
    return fusion_.group_of[id] == index_ && id != group_.product;
  }

  void FindOperands() {
    const auto add_load = [this](int id) {
      if (slots_.emplace(id, kNowhere).second) loads_.push_back(id);
    };
    if (is_epilogue()) add_load(group_.product);
    for (const int id : group_.nodes) {
      layout_.reduces |= IsRowwise(node(id).op);
      if (fusion_.stored[id]) stores_.push_back(id);
      for (const int input : node(id).inputs) {
        if (!IsComputedHere(input) && node(input).op != Opcode::kNumber) {
          add_load(input);
        }
      }
    }
  }

  // Neighbouring axes share a loop if each operand has both or neither.
  void MergeAxes() {
    const auto same_operands = [this](int a, int b) {
      const auto agrees = [&](int id) {
        const Shape& shape = node(id).shape;
        return (FromEnd(shape, a) == 1) == (FromEnd(shape, b) == 1);
      };
      return std::ranges::all_of(loads_, agrees) &&
             std::ranges::all_of(stores_, agrees);
    };
    const bool keeps_rows = layout_.reduces || is_epilogue();
    for (int axis = 0; axis < group_.domain.rank(); ++axis) {
      const int64_t size = FromEnd(group_.domain, axis);
      if (size == 1 && !(keeps_rows && axis == 0)) continue;
      if (first_axes_.empty() || (keeps_rows && first_axes_.size() == 1) ||
          !same_operands(axis, first_axes_.back())) {
        first_axes_.push_back(axis);
        layout_.loops.emplace_back();
      }
      layout_.loops.back().push_back(size);
    }
    if (layout_.loops.size() <= kRowLoop) layout_.loops.resize(kRowLoop + 1);
  }

  Integer ArgumentAt(size_t index) {
    return b_.Field(b_.Read(gen::kOnlyArgument<const int64_t*>),
                    index * sizeof(int64_t));
  }

  void SetExtents() {
    const int64_t length = Shape(layout_.loops[kColumnLoop]).elements();
    const bool fixed = length > 0 && length <= kMaxFixedRowLength;
    // Only whole rows are ever reduced.
    const int stride = layout_.reduces ? kColumnsArgument : kStrideArgument;
    const bool one_row = layout_.loops[kRowLoop].empty();
    b_.Columns(fixed && !is_epilogue() ? length : ArgumentAt(kColumnsArgument));
    b_.Rows(one_row ? 1 : ArgumentAt(kRowsArgument));
    const bool batched = layout_.loops.size() > kBatchLoop;
    if (batched) b_.Batches(ArgumentAt(kBatchesArgument));
    row_stride_ = fixed ? length : one_row ? 1 : ArgumentAt(stride);
  }

  // The loops in which an operand of this shape varies. A loop with a trip
  // count of 1 is always included.
  unsigned LoopsOf(const Shape& shape) const {
    unsigned loops = 0;
    for (size_t loop = 0; loop < layout_.loops.size(); ++loop) {
      if (loop >= first_axes_.size() ||
          FromEnd(shape, first_axes_[loop]) ==
              FromEnd(group_.domain, first_axes_[loop])) {
        loops |= 1U << loop;
      }
    }
    return loops;
  }

  ir::Stream AddOperand(int id, const Location& location) {
    return AddOperand({location, LoopsOf(node(id).shape), Label(node(id), id)});
  }

  ir::Stream AddOperand(Operand operand) {
    if (layout_.operands.size() == kMaxKernelOperands) {
      Fail("a fused kernel has at most ", kMaxKernelOperands, " operands");
    }
    ir::Stream stream = {ArgumentAt(kPointers + layout_.operands.size())};
    stream.column_stride = operand.VariesIn(kColumnLoop) ? 1 : 0;
    if (operand.VariesIn(kRowLoop)) {
      stream.row_stride = stream.by_column() ? row_stride_ : 1;
    }
    if (layout_.loops.size() > kBatchLoop && operand.VariesIn(kBatchLoop)) {
      // A call with several batches has all the rows of each.
      const Integer row = stream.by_column() ? row_stride_ : 1;
      stream.batch_stride =
          operand.VariesIn(kRowLoop) ? b_.Product(b_.program().rows, row) : row;
    }
    layout_.operands.push_back(std::move(operand));
    return stream;
  }

  // A product that only its epilogue reads is written to the epilogue's first
  // result.
  Location ProductLocation() {
    if (fusion_.stored[group_.product]) return memory_.Locate(group_.product);
    return memory_.Borrow(stores_[0],
                          std::ranges::any_of(loads_, [this](int id) {
                            return node(id).op == Opcode::kInput &&
                                   SameExtents(node(id).shape, group_.domain);
                          }));
  }

  ir::Program Stashed(const std::vector<int>& matrices) {
    const Stashes plan =
        PlanStashes(b_.program(), static_cast<int>(matrices.size()));
    std::vector<ir::Stream> slots;
    for (size_t i = 0; i < plan.loads_after_write.size(); ++i) {
      // An output may be an input, so it cannot hold a stash while inputs are
      // still being loaded.
      const bool uses_result =
          i < matrices.size() &&
          (!plan.loads_after_write[i] ||
           memory_.Locate(matrices[i]).kind == Location::kWorkspace);
      slots.push_back(
          uses_result
              ? StoreStream(matrices[i])
              : AddOperand({{Location::kScratch, layout_.scratch_slots++},
                            1U << kColumnLoop | 1U << kRowLoop,
                            Concat("stash", i)}));
    }
    ir::Program program = b_.program();
    std::vector<int> streams;
    for (const ir::Stream& slot : slots) {
      const auto found = std::ranges::find(program.streams, slot);
      streams.push_back(static_cast<int>(found - program.streams.begin()));
      if (found == program.streams.end()) program.streams.push_back(slot);
    }
    InsertStashes(plan, streams, program);
    return program;
  }

  ir::Stream StoreStream(int id) const {
    const ir::Program& program = b_.program();
    const auto store = std::ranges::find(stores_, id) - stores_.begin();
    return program.streams[program.stores[store].stream];
  }

  void Define(int id, Value value) {
    slots_[id] = static_cast<int>(values_.size());
    values_.push_back(value);
  }

  Value ValueOf(int id) {
    if (node(id).op == Opcode::kNumber) return b_.Constant(node(id).number);
    return values_[slots_.at(id)];
  }

  Value InputOf(int id, int which) { return ValueOf(node(id).inputs[which]); }

  // Whether `id` is a product that `user` alone needs, at each of its points.
  bool CanContract(int id, const Node& user) const {
    return node(id).op == Opcode::kMul && IsComputedHere(id) &&
           !fusion_.stored[id] && !fusion_.rounded[id] &&
           fusion_.users[id].size() == 1 &&
           SameExtents(node(id).shape, user.shape);
  }

  bool IsNumber(int id) const {
    return node(id).op == Opcode::kNumber && !std::isnan(node(id).number);
  }

  bool HasExactReciprocal(int id) const {
    int exponent = 0;
    return IsNumber(id) &&
           std::abs(std::frexp(node(id).number, &exponent)) == 0.5 &&
           std::abs(exponent) < 100;
  }

  // The node's formula, or a cheaper one that its inputs allow.
  Value Compute(int id) {
    const Node& own = node(id);
    Value in[3];
    for (int i = 0; i < std::ssize(own.inputs); ++i) in[i] = InputOf(id, i);
    const int left = own.inputs.front();
    const int right = own.inputs.back();
    switch (own.op) {
      case Opcode::kAdd:
      case Opcode::kSub: {
        const bool adds = own.op == Opcode::kAdd;
        if (CanContract(right, own)) {
          return (adds ? gen::Fma : gen::Fnma)(InputOf(right, 0),
                                               InputOf(right, 1), in[0]);
        }
        if (!CanContract(left, own)) break;
        return (adds ? gen::Fma : gen::Fms)(InputOf(left, 0), InputOf(left, 1),
                                            in[1]);
      }
      case Opcode::kDiv:
        // The reciprocal of a square root neither overflows nor underflows.
        if (HasExactReciprocal(right) ||
            (node(right).op == Opcode::kSqrt &&
             RowLength(node(right).shape) != RowLength(own.shape))) {
          return in[0] * (1.0 / in[1]);
        }
        break;
      case Opcode::kMin:
      case Opcode::kMax:
        // A NaN survives as the second operand.
        if (IsNumber(right)) std::swap(in[0], in[1]);
        if (!IsNumber(left) && !IsNumber(right)) break;
        return own.op == Opcode::kMin ? Min(in[0], in[1]) : Max(in[0], in[1]);
      case Opcode::kSelect:
        if (!IsComparison(node(left).op) || !IsComputedHere(left)) break;
        return Compare(node(left).op, InputOf(left, 0), InputOf(left, 1), in[1],
                       in[2]);
      default:
        break;
    }
    return Formula(own, {in, own.inputs.size()});
  }

  const Fusion& fusion_;
  const int index_;
  const Group& group_;
  Memory& memory_;
  gen::Builder b_;
  Layout layout_;
  std::vector<int> first_axes_;  // by loop, counted from the end
  Integer row_stride_;
  std::vector<int> loads_;
  std::vector<int> stores_;
  std::unordered_map<int, int> slots_;  // for a node, its index in values_
  std::vector<Value> values_;
};

}  // namespace

Kernel RecordKernel(const Fusion& fusion, int group, Memory& memory,
                    Backend backend) {
  return Recorder(fusion, group, memory).Record(backend);
}

}  // namespace jitkern::graph
