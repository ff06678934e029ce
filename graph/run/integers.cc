#include "graph/run/integers.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <functional>

#include "graph/run/blocks.h"
#include "helper/ops/copy.h"
#include "jit/base/status.h"

namespace jitkern::graph {
namespace {

constexpr int64_t kScratchBytes = 32 << 10;

// As many as leave room for all values. A power of two keeps those aligned.
int64_t BlockPoints(const IntegerStage& stage) {
  uint64_t bytes = 0;
  for (const IntegerStage::Value& value : stage.values)
    bytes += ElementBytes(value.dtype);
  return static_cast<int64_t>(std::bit_floor(kScratchBytes / bytes));
}

bool IsDense(const Extents& counts, const Extents& strides, DType dtype) {
  const Extents dense = DenseByteStrides(counts, dtype);
  for (int loop = 0; loop <= kBatchLoop; ++loop) {
    if (counts[loop] > 1 && strides[loop] != dense[loop]) return false;
  }
  return true;
}

// One task. An operand is used where it lies if its block has no gaps, and is
// otherwise copied to or from its room in the scratch.
class Evaluator {
 public:
  Evaluator(const IntegerStage& stage, const Frame& frame, int64_t points)
      : stage_(stage), frame_(frame) {
    std::byte* room = scratch_;
    for (size_t i = 0; i < stage.values.size(); ++i) {
      slots_[i] = {.room = room, .data = room, .source = nullptr, .counts = {}};
      room += points * ElementBytes(stage.values[i].dtype);
    }
  }

  uint8_t faults() const { return faults_; }

  void Run(const Blocks& block) {
    const Extents& counts = block.counts();
    for (size_t i = 0; i < stage_.values.size(); ++i)
      Load(stage_.values[i], block, slots_[i]);
    // An output may be an input, so only the last step writes to one.
    const bool writes_directly = PointLastStepAtItsOutput(block);
    for (const auto& [loop, inputs, result] : stage_.steps) {
      loop(slots_[inputs[0]].data, slots_[inputs[1]].data,
           slots_[inputs[2]].data,
           result == kNowhere ? static_cast<void*>(&faults_)
                              : slots_[result].data,
           counts[kColumnLoop] * counts[kRowLoop] * counts[kBatchLoop]);
    }
    for (size_t i = 0; i + writes_directly < stage_.stores.size(); ++i) {
      const auto [value, operand] = stage_.stores[i];
      const Placed& to = stage_.operands[operand];
      internal::Copy(CopyOf(counts, to.dtype, slots_[value].data,
                            DenseByteStrides(counts, to.dtype),
                            block.Address(to), ByteStrides(frame_, to)));
    }
  }

 private:
  struct Slot {
    std::byte* room;
    std::byte* data;
    // What `room` holds a copy of.
    const std::byte* source;
    Extents counts;
  };

  void Load(const IntegerStage::Value& value, const Blocks& block,
            Slot& slot) const {
    const Extents& counts = block.counts();
    const std::byte* source = reinterpret_cast<const std::byte*>(&value.bits);
    Extents strides = {};
    if (value.operand != kNowhere) {
      const Placed& from = stage_.operands[value.operand];
      strides = ByteStrides(frame_, from);
      source = slot.data = block.Address(from);
      if (IsDense(counts, strides, value.dtype)) return;
      slot.data = slot.room;
    } else if (!value.is_number) {
      return;
    }
    if (slot.source == source && slot.counts == counts) return;
    slot.source = source;
    slot.counts = counts;
    internal::Copy(CopyOf(counts, value.dtype, source, strides, slot.room,
                          DenseByteStrides(counts, value.dtype)));
  }

  bool PointLastStepAtItsOutput(const Blocks& block) {
    const auto [value, operand] = stage_.stores.back();
    if (stage_.steps.back().result != value) return false;
    const Placed& to = stage_.operands[operand];
    const bool is_dense =
        IsDense(block.counts(), ByteStrides(frame_, to), to.dtype);
    slots_[value].data = is_dense ? block.Address(to) : slots_[value].room;
    return is_dense;
  }

  const IntegerStage& stage_;
  const Frame& frame_;
  uint8_t faults_ = 0;
  Slot slots_[IntegerStage::kMaxValues];
  alignas(kWorkspaceAlignment) std::byte scratch_[kScratchBytes];
};

}  // namespace

void IntegerStage::Run(const Frame& frame, const Executor& executor) const {
  const int64_t points = BlockPoints(*this);
  std::atomic<uint8_t> faults = 0;
  const auto task = [&](Blocks& blocks) {
    Evaluator evaluator(*this, frame, points);
    while (blocks.Next()) evaluator.Run(blocks);
    faults |= evaluator.faults();
  };
  Blocks::Split(frame, loops, {points, transposes},
                static_cast<double>(values.size()), executor, std::cref(task));
  if (faults == 0) return;
  throw CodedError(StatusCode::kOutOfRange,
                   (faults & kDivisionByZero) != 0
                       ? "div: integer division by zero"
                       : "div: the lowest integer, divided by -1, overflows");
}

void IntegerReductionStage::Run(const Frame& frame,
                                const Executor& executor) const {
  constexpr int64_t kBlockLines = 1024;
  constexpr double kElementCost = 4;
  const int64_t terms = frame.Size(length);
  const Extents from_strides = ByteStrides(frame, from);
  const Extents to_strides = ByteStrides(frame, to);
  const auto task = [&](Blocks& blocks) {
    while (blocks.Next()) {
      reduce({CopyOf(blocks.counts(), to.dtype, blocks.Address(from),
                     from_strides, blocks.Address(to), to_strides),
              terms, frame.Size(stride) * ElementBytes(from.dtype)});
    }
  };
  Blocks::Split(frame, loops, {kBlockLines},
                kElementCost * static_cast<double>(terms), executor,
                std::cref(task));
}

}  // namespace jitkern::graph
