#include "graph/compile/recorder.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "graph/compile/loops.h"
#include "graph/compile/stash.h"
#include "graph/model/formulas.h"
#include "helper/runtime/runtime.h"
#include "jit/base/narrow_float.h"
#include "jit/base/text.h"

namespace jitkern::graph {
namespace {

using gen::Value;
using ir::Integer;

// A longer row gains nothing from code for its length, and may have to be
// shared among threads.
constexpr int64_t kMaxFixedRowLength = 1 << 14;
// With more, their blocks would be too small to gain.
constexpr int kMaxTurnedOperands = 8;

class Recorder {
 public:
  Recorder(const Fusion& fusion, int index, Memory& memory, bool has_short_rows)
      : fusion_(fusion),
        index_(index),
        has_short_rows_(has_short_rows),
        group_(fusion.groups[index]),
        memory_(memory),
        sizes_(memory.sizes()),
        b_(GetRuntime().target.isa, group_.dtype == DType::kF64
                                        ? Precision::kDouble
                                        : Precision::kFloat) {}

  std::unique_ptr<Kernel> Record(Backend backend) && {
    FindOperands();
    ChooseLoops();
    SetExtents();
    for (size_t i = 0; i < loads_.size(); ++i)
      values_[loads_[i]] = b_.Load(StreamOf(i));
    // A store rounds by itself, but not towards 0.
    std::unordered_map<int, Value> unrounded;
    for (const int id : group_.nodes) {
      const Value value = Compute(id);
      const bool converts = node(id).op == Opcode::kCast &&
                            node(node(id).inputs[0]).dtype != node(id).dtype;
      if (converts &&
          (IsFloating(node(id).dtype) || node(id).dtype == DType::kBool ||
           IsWhole(node(id).inputs[0])))
        unrounded.emplace(id, value);
      values_[id] = converts ? RoundedTo(node(id).dtype, value) : value;
    }
    std::vector<int> matrices;  // stores that can hold a stash
    for (size_t i = loads_.size(); const int id : stores_) {
      const ir::Stream stream = StreamOf(i++);
      b_.Store(stream, unrounded.contains(id) ? unrounded[id] : ValueOf(id));
      const bool is_line = layout_.across_rows || !stream.by_column();
      layout_.stores_per_row |= is_line;
      if (!is_line && IsPlain(b_.program(), stream)) matrices.push_back(id);
    }
    ir::Program program = layout_.reduces && !layout_.across_rows
                              ? Stashed(matrices)
                              : b_.program();
    const std::optional<ir::Program> unstretched = Unstretched(program);
    std::unique_ptr<Kernel> for_short_rows;
    if (!layout_.across_rows && IsSymbol(layout_.loops[kColumnLoop]) &&
        CanGoAcrossRows()) {
      for_short_rows =
          Recorder(fusion_, index_, memory_, /*has_short_rows=*/true)
              .Record(backend);
    }
    return std::make_unique<Kernel>(
        Concat("Graph_", OperatorName(node(stores_.back()))),
        std::move(layout_), std::move(program), unstretched,
        std::move(for_short_rows), backend);
  }

 private:
  const Node& node(int id) const { return fusion_.nodes[id]; }
  bool is_epilogue() const { return group_.product != kNowhere; }
  bool IsComputedHere(int id) const {
    return fusion_.group_of[id] == index_ && id != group_.product;
  }

  void FindOperands() {
    const auto add_load = [this](int id) {
      if (values_.try_emplace(id).second) loads_.push_back(id);
    };
    if (is_epilogue()) add_load(group_.product);
    for (const int id : group_.nodes) {
      layout_.reduces |= IsRowwise(node(id).op);
      if (fusion_.stored[id]) stores_.push_back(id);
      for (const int input : node(id).inputs) {
        if (!IsComputedHere(input) && !IsNumber(node(input))) {
          add_load(input);
        }
      }
    }
    const auto add = [this](int id, const Placed& value) {
      layout_.operands.push_back({value, Label(fusion_.nodes, id)});
    };
    for (const int id : loads_) {
      add(id, id == group_.product ? PlaceProduct()
                                   : memory_.Place(id, group_.domain));
    }
    for (const int id : stores_) add(id, memory_.Place(id, group_.domain));
  }

  // A product that only its epilogue reads is written to a result of that, if
  // one has room for it.
  Placed PlaceProduct() {
    const auto has_room = [this](int id) {
      return ElementBytes(node(id).dtype) == sizeof(float) &&
             AssemblyOf(fusion_, id) == kNowhere;
    };
    const auto result = std::ranges::find_if(stores_, has_room);
    Placed place =
        fusion_.stored[group_.product] || result == stores_.end()
            ? memory_.Place(group_.product)
            : memory_.Borrow(
                  *result, std::ranges::any_of(loads_, [this](int id) {
                    return node(id).op == Opcode::kInput &&
                           SameExtents(node(id).shape, group_.domain);
                  }));
    place.dtype = node(group_.product).dtype;
    place.strides = sizes_.DenseStrides(group_.domain);
    return place;
  }

  // From here on, an operand's strides are those of the loops.
  void ChooseLoops() {
    std::vector<Placed*> values;
    for (Operand& operand : layout_.operands) values.push_back(&operand.value);
    layout_.loops = MergeAxes(sizes_, group_.domain, values,
                              /*keeps_rows=*/layout_.reduces || is_epilogue());
    layout_.across_rows = has_short_rows_ || PrefersAcrossRows();
    const auto is_per_row = [](const Placed* value) {
      return value->strides[kColumnLoop] == 0;
    };
    // Only these kernels can take their rows in pieces.
    if (layout_.reduces || std::any_of(values.end() - std::ssize(stores_),
                                       values.end(), is_per_row))
      return;
    // A product decides the order of its epilogue's rows.
    if (!is_epilogue()) OrderForTransposing(sizes_, layout_.loops, values);
    for (Operand& operand : std::span(layout_.operands).first(loads_.size())) {
      operand.is_turned =
          layout_.turned_operands < kMaxTurnedOperands &&
          HasNeighboursAlong(sizes_, layout_.loops, operand.value, kRowLoop);
      layout_.turned_operands += operand.is_turned;
    }
  }

  // Plain reductions of rows whose elements lie apart, such as those along a
  // first axis; and formulas of rows that would leave most lanes idle.
  bool PrefersAcrossRows() const {
    const int64_t length = layout_.loops[kColumnLoop];
    const auto is_formula = [this](int id) {
      return node(id).op == Opcode::kRowFormula;
    };
    if (std::ranges::any_of(group_.nodes, is_formula))
      return IsShortRow(length) && CanGoAcrossRows();
    bool gains = false;
    for (size_t i = 0; i < layout_.operands.size(); ++i) {
      const Shape& strides = layout_.operands[i].value.strides;
      if (strides[kColumnLoop] == 0) continue;
      if (i >= loads_.size() || strides[kColumnLoop] == 1) return false;
      gains |= strides[kRowLoop] == 1 && layout_.loops[kRowLoop] != 1;
    }
    return gains && layout_.reduces;
  }

  // Across rows nothing is stashed, so each pass repeats the earlier ones.
  bool CanGoAcrossRows() const {
    constexpr size_t kMaxNodes = 8;
    const auto works_down_columns = [this](int id) {
      return node(id).op != Opcode::kRowFormula || node(id).code == kSoftmax ||
             node(id).code == kLogSoftmax;
    };
    return layout_.reduces && layout_.loops[kRowLoop] != 1 &&
           group_.nodes.size() <= kMaxNodes &&
           std::ranges::all_of(group_.nodes, works_down_columns);
  }

  Integer ArgumentAt(size_t index) {
    return b_.Field(b_.Read(gen::kOnlyArgument<const int64_t*>),
                    index * sizeof(int64_t));
  }

  void SetExtents() {
    const int64_t length = layout_.loops[kColumnLoop];
    const bool fixed = length > 0 && length <= kMaxFixedRowLength &&
                       !is_epilogue() && layout_.turned_operands == 0;
    const Integer columns = fixed ? length : ArgumentAt(kColumnsArgument);
    const Integer rows =
        layout_.loops[kRowLoop] == 1 ? 1 : ArgumentAt(kRowsArgument);
    if (layout_.across_rows) {
      b_.Rows(columns).Columns(rows).WalkDownColumns();
    } else {
      b_.Columns(columns).Rows(rows);
    }
    if (layout_.loops.size() > kBatchLoop)
      b_.Batches(ArgumentAt(kBatchesArgument));
    // The pointers follow the strides, so those are listed first.
    const auto list = [this](int64_t stride) {
      if (!sizes_.ValueOf(stride) &&
          std::ranges::count(layout_.strides, stride) == 0) {
        layout_.strides.push_back(stride);
      }
    };
    for (const Operand& operand : layout_.operands) {
      const Shape& strides = operand.value.strides;
      std::for_each_n(strides.begin(), std::min(strides.rank(), kBatchLoop + 1),
                      list);
    }
  }

  Integer StrideOf(int64_t stride) {
    if (const std::optional<int64_t> fixed = sizes_.ValueOf(stride))
      return *fixed;
    return ArgumentAt(
        kStrideArguments +
        (std::ranges::find(layout_.strides, stride) - layout_.strides.begin()));
  }

  ir::Stream StreamOf(size_t operand) {
    const Placed& value = layout_.operands[operand].value;
    ir::Stream stream = {.base = ArgumentAt(layout_.FirstPointer() + operand),
                         .row_stride = StrideOf(value.strides[kRowLoop]),
                         .column_stride = StrideOf(value.strides[kColumnLoop])};
    if (layout_.across_rows) std::swap(stream.row_stride, stream.column_stride);
    if (value.strides.rank() > kBatchLoop)
      stream.batch_stride = StrideOf(value.strides[kBatchLoop]);
    if (layout_.operands[operand].is_turned) {
      const ir::Program& program = b_.program();
      stream.column_stride = 1;
      stream.row_stride = program.columns;
      if (program.batches != 1)
        stream.batch_stride = b_.Product(program.rows, program.columns);
    }
    if (value.dtype != group_.dtype) stream.type = value.dtype;
    return stream;
  }

  // A stretchable axis is seldom stretched, and whole vectors load much faster.
  std::optional<ir::Program> Unstretched(ir::Program program) {
    for (const Operand& operand : layout_.operands) {
      const int64_t stride = operand.value.strides[kColumnLoop];
      if (layout_.across_rows || !sizes_.IsStretchFactor(stride)) continue;
      layout_.stretchable_strides.push_back(stride);
      const Integer word = StrideOf(stride);
      for (ir::Stream& stream : program.streams) {
        if (stream.column_stride == word) stream.column_stride = 1;
      }
    }
    if (layout_.stretchable_strides.empty()) return std::nullopt;
    return program;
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
           memory_.Place(matrices[i]).location.kind == Location::kWorkspace);
      slots.push_back(uses_result ? StoreStream(matrices[i]) : NewSlot());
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

  // A few whole rows, which each batch of a call uses again.
  ir::Stream NewSlot() {
    const ir::Stream stream = {
        .base = ArgumentAt(layout_.FirstPointer() + layout_.operands.size()),
        .row_stride = b_.program().columns,
        .column_stride = 1};
    const int slot = layout_.scratch_slots++;
    layout_.operands.push_back(
        {{.location = {Location::kScratch, slot}, .strides = {1}},
         Concat("stash", slot)});
    return stream;
  }

  ir::Stream StoreStream(int id) const {
    const ir::Program& program = b_.program();
    const auto store = std::ranges::find(stores_, id) - stores_.begin();
    return program.streams[program.stores[store].stream];
  }

  Value ValueOf(int id) {
    if (IsNumber(node(id))) return b_.Constant(node(id).number);
    return values_.at(id);
  }

  Value InputOf(int id, int which) { return ValueOf(node(id).inputs[which]); }

  // Whether `id` is a product that `user` alone needs, at each of its points.
  bool CanContract(int id, const Node& user) const {
    return node(id).op == Opcode::kMul && IsComputedHere(id) &&
           !fusion_.stored[id] && !fusion_.rounded[id] &&
           fusion_.users[id].size() == 1 &&
           SameExtents(node(id).shape, user.shape);
  }

  // A number other than NaN.
  bool IsOrderedNumber(int id) const {
    return IsNumber(node(id)) && !std::isnan(node(id).number);
  }

  // Whether its last few operations show that it has no fraction.
  bool IsWhole(int id, int depth = 4) const {
    using enum Opcode;
    const Node& own = node(id);
    if (own.op == kRound || own.op == kFloor || own.op == kCeil) return true;
    if (IsComparison(own.op)) return true;
    if (IsNumber(own)) return own.number == std::trunc(own.number);
    constexpr Opcode kKeepWhole[] = {kAdd, kSub, kMin, kMax, kView};
    return depth > 0 && std::ranges::count(kKeepWhole, own.op) > 0 &&
           std::ranges::all_of(own.inputs, [&](int input) {
             return IsWhole(input, depth - 1);
           });
  }

  bool HasExactReciprocal(int id) const {
    int exponent = 0;
    return IsOrderedNumber(id) &&
           std::abs(std::frexp(node(id).number, &exponent)) == 0.5 &&
           std::abs(exponent) < 100;
  }

  bool IsTruthOfComparison(int id) const {
    return node(id).op == Opcode::kCast && IsComputedHere(id) &&
           IsComparison(node(node(id).inputs[0]).op) &&
           IsComputedHere(node(id).inputs[0]);
  }

  // The node's formula, or a cheaper one that its inputs allow.
  Value Compute(int id) {
    const Node& own = node(id);
    Value in[3];
    for (int i = 0; i < std::ssize(own.inputs); ++i) in[i] = InputOf(id, i);
    int left = own.inputs.front();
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
        if (IsOrderedNumber(right)) std::swap(in[0], in[1]);
        if (!IsOrderedNumber(left) && !IsOrderedNumber(right)) break;
        return own.op == Opcode::kMin ? Min(in[0], in[1]) : Max(in[0], in[1]);
      case Opcode::kSelect:
        if (IsTruthOfComparison(left)) left = node(left).inputs[0];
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
  const bool has_short_rows_;  // though their length is dynamic
  const Group& group_;
  Memory& memory_;
  Sizes& sizes_;
  gen::Builder b_;
  Layout layout_;
  std::vector<int> loads_;
  std::vector<int> stores_;
  std::unordered_map<int, Value> values_;  // by node
};

}  // namespace

std::unique_ptr<Kernel> RecordKernel(const Fusion& fusion, int group,
                                     Memory& memory, Backend backend) {
  return Recorder(fusion, group, memory, /*has_short_rows=*/false)
      .Record(backend);
}

}  // namespace jitkern::graph
