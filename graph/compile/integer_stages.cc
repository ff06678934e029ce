#include "graph/compile/integer_stages.h"

#include <algorithm>
#include <map>
#include <utility>

#include "graph/compile/loops.h"
#include "graph/model/narrow_floats.h"
#include "graph/run/integers.h"
#include "helper/runtime/tier.h"
#include "jit/base/error.h"
#include "jit/base/narrow_float.h"

namespace jitkern::graph {
namespace {

template <class Result, size_t kCount>
Result Translate(Opcode op, const std::pair<Opcode, Result> (&table)[kCount]) {
  for (const auto& [own, result] : table) {
    if (own == op) return result;
  }
  Fail({"internal error: integers have no ", NameOf(op)});
}

constexpr std::pair<Opcode, IntegerOp> kMaps[] = {
    {Opcode::kAdd, IntegerOp::kAdd},
    {Opcode::kSub, IntegerOp::kSub},
    {Opcode::kMul, IntegerOp::kMul},
    {Opcode::kDiv, IntegerOp::kDiv},
    {Opcode::kNeg, IntegerOp::kNeg},
    {Opcode::kAbs, IntegerOp::kAbs},
    {Opcode::kMin, IntegerOp::kMin},
    {Opcode::kMax, IntegerOp::kMax},
    {Opcode::kPow, IntegerOp::kPow},
    {Opcode::kLess, IntegerOp::kLess},
    {Opcode::kLessEqual, IntegerOp::kLessEqual},
    {Opcode::kEqual, IntegerOp::kEqual},
    {Opcode::kNotEqual, IntegerOp::kNotEqual},
    {Opcode::kSelect, IntegerOp::kSelect},
};

constexpr std::pair<Opcode, IntegerReduction> kReductions[] = {
    {Opcode::kRowSum, IntegerReduction::kSum},
    {Opcode::kRowMean, IntegerReduction::kMean},
    {Opcode::kRowMin, IntegerReduction::kMin},
    {Opcode::kRowMax, IntegerReduction::kMax},
};

template <DType kHalf>
[[gnu::flatten]] void WidenHalves(const void* x, const void* /*y*/,
                                  const void* /*z*/, void* out, int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    static_cast<float*>(out)[i] =
        Widen(static_cast<const uint16_t*>(x)[i], kHalf);
}

template <DType kHalf>
[[gnu::flatten]] void NarrowToHalves(const void* x, const void* /*y*/,
                                     const void* /*z*/, void* out,
                                     int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    static_cast<uint16_t*>(out)[i] =
        Narrow(static_cast<const double*>(x)[i], kHalf);
}

// Values are indices into IntegerStage::values. That of a comparison stays a
// bool until something needs it in its node's dtype.
class IntegerRecorder {
 public:
  IntegerRecorder(const Fusion& fusion, const Group& group, Memory& memory)
      : fusion_(fusion), group_(group), memory_(memory) {}

  std::unique_ptr<Stage> Record() && {
    for (const int id : group_.nodes) {
      values_[id] = Compute(node(id));
      if (!fusion_.stored[id]) continue;
      stage_->stores.push_back({ValueOf(id, node(id).dtype), AddOperand(id)});
    }
    std::vector<Placed*> operands;
    for (Placed& operand : stage_->operands) operands.push_back(&operand);
    stage_->loops = MergeAxes(memory_.sizes(), group_.domain, operands);
    stage_->transposes =
        OrderForTransposing(memory_.sizes(), stage_->loops, operands);
    return std::move(stage_);
  }

 private:
  const Node& node(int id) const { return fusion_.nodes[id]; }
  DType TypeOf(int value) const { return stage_->values[value].dtype; }

  int AddOperand(int id) {
    stage_->operands.push_back(memory_.Place(id, group_.domain));
    return static_cast<int>(stage_->operands.size()) - 1;
  }

  int AddValue(const IntegerStage::Value& value) {
    stage_->values.push_back(value);
    return static_cast<int>(stage_->values.size()) - 1;
  }

  int AddStep(MapLoop loop, std::array<int, 3> inputs, DType dtype) {
    stage_->steps.push_back({loop, inputs, AddValue({dtype})});
    return stage_->steps.back().result;
  }

  int Converted(int value, DType dtype) {
    const DType from = TypeOf(value);
    if (from == dtype) return value;
    const auto convert = [&](MapLoop loop, int x, DType to) {
      return AddStep(loop, {x, x, x}, to);
    };
    if (IsNarrowFloat(from)) {
      const MapLoop widen = from == DType::kF16 ? WidenHalves<DType::kF16>
                                                : WidenHalves<DType::kBF16>;
      return Converted(convert(widen, value, DType::kF32), dtype);
    }
    if (IsNarrowFloat(dtype)) {
      const MapLoop narrow = dtype == DType::kF16
                                 ? NarrowToHalves<DType::kF16>
                                 : NarrowToHalves<DType::kBF16>;
      return convert(narrow, Converted(value, DType::kF64), dtype);
    }
    if (IsFloating(dtype)) value = Converted(value, DType::kI64);
    return convert(loops_.conversion(TypeOf(value), dtype), value, dtype);
  }

  int ValueOf(int id, DType dtype) {
    if (IsNumber(node(id))) {
      IntegerStage::Value number = {.dtype = dtype, .is_number = true};
      NarrowElement(node(id).number, &number.bits, dtype, 0);
      return AddValue(number);
    }
    if (!values_.contains(id))
      values_[id] = AddValue({node(id).dtype, AddOperand(id)});
    return Converted(values_[id], dtype);
  }

  int Compute(const Node& own) {
    if (own.op == Opcode::kCast) return Cast(own);
    std::array<int, 3> inputs = {};
    for (size_t i = 0; i < inputs.size(); ++i) {
      const bool is_condition = own.op == Opcode::kSelect && i == 0;
      inputs[i] =
          i >= own.inputs.size()
              ? inputs[0]
              : ValueOf(own.inputs[i], is_condition ? DType::kBool : own.dtype);
    }
    if (own.op == Opcode::kDiv && own.code == kCheckedDivision) {
      stage_->steps.push_back(
          {loops_.map(IntegerOp::kCheckDivision, own.dtype), inputs, kNowhere});
    }
    const MapLoop loop = loops_.map(Translate(own.op, kMaps), own.dtype);
    if (IsComparison(own.op)) return AddStep(loop, inputs, DType::kBool);
    // These could leave a bool that is neither 0 nor 1.
    const bool overflows = own.op == Opcode::kAdd || own.op == Opcode::kSub ||
                           own.op == Opcode::kNeg;
    if (own.dtype == DType::kBool && overflows)
      return Converted(AddStep(loop, inputs, DType::kU8), DType::kBool);
    return AddStep(loop, inputs, own.dtype);
  }

  // A copy of an input takes a step too, as an output may overwrite the input.
  int Cast(const Node& own) {
    const int value = ValueOf(own.inputs[0], own.dtype);
    const IntegerStage::Value& result = stage_->values[value];
    if (result.operand == kNowhere && !result.is_number) return value;
    return AddStep(loops_.conversion(own.dtype, own.dtype),
                   {value, value, value}, own.dtype);
  }

  const Fusion& fusion_;
  const Group& group_;
  Memory& memory_;
  const IntegerLoops& loops_ = PrecompiledTier().integers;
  std::unique_ptr<IntegerStage> stage_ = std::make_unique<IntegerStage>();
  std::map<int, int> values_;  // by node
};

}  // namespace

std::unique_ptr<Stage> MakeIntegerStage(const Fusion& fusion,
                                        const Group& group, Memory& memory) {
  return IntegerRecorder(fusion, group, memory).Record();
}

std::unique_ptr<Stage> MakeIntegerReduction(const Fusion& fusion, int node,
                                            Memory& memory) {
  const Node& own = fusion.nodes[node];
  auto stage = std::make_unique<IntegerReductionStage>();
  stage->reduce = PrecompiledTier().integers.reduction(
      Translate(own.op, kReductions), own.dtype);
  stage->from = memory.Place(own.inputs[0]);
  stage->to = memory.Place(node);
  stage->length = RowLength(stage->from.shape);
  stage->stride = RowLength(stage->from.strides);
  stage->loops = MergeAxes(memory.sizes(), own.shape,
                           std::array{&stage->from, &stage->to});
  return stage;
}

}  // namespace jitkern::graph
