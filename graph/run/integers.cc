#include "graph/run/integers.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <functional>

#include "graph/run/blocks.h"
#include "jit/base/status.h"
#include "ops/copy.h"

namespace jitkern::graph {
namespace {

constexpr int64_t kScratchBytes = 32 << 10;

bool IsDense(const Extents& counts, const Extents& strides, DType dtype) {
  const Extents dense = DenseByteStrides(counts, dtype);
  for (int loop = 0; loop <= kBatchLoop; ++loop) {
    if (counts[loop] > 1 && strides[loop] != dense[loop]) return false;
  }
  return true;
}

// How one call shares the scratch. An operand is used where it lies if its
// block has no gaps, and is otherwise copied to or from its room.
class Rooms {
 public:
  Rooms(const IntegerStage& stage, const Frame& frame) {
    Extents counts = {1, 1, 1};
    for (size_t loop = 0; loop < std::min(stage.loops.size(), counts.size());
         ++loop) {
      counts[loop] = frame.Size(stage.loops[loop]);
    }
    const auto has_no_gaps = [&](int operand) {
      if (operand == kNowhere || stage.transposes) return false;
      const Placed& value = stage.operands[operand];
      return IsDense(counts, ByteStrides(frame, value), value.dtype);
    };
    uint64_t bytes = 0;
    starts_[0] = 0;
    for (int i = 0; i < std::ssize(stage.values); ++i) {
      if (!has_no_gaps(stage.OperandAt(i)))
        bytes += ElementBytes(stage.values[i].dtype);
      starts_[i + 1] = static_cast<int>(bytes);
    }
    // A power of two keeps the rooms aligned.
    points_ = static_cast<int64_t>(
        std::bit_floor(kScratchBytes / std::max<uint64_t>(bytes, 1)));
  }

  int64_t points() const { return points_; }  // of a block
  bool Holds(size_t value) const { return starts_[value + 1] > starts_[value]; }
  int64_t StartOf(size_t value) const { return starts_[value] * points_; }

 private:
  int64_t points_;
  int starts_[IntegerStage::kMaxValues + 1];  // for one point
};

// One task.
class Evaluator {
 public:
  Evaluator(const IntegerStage& stage, const Frame& frame, const Rooms& rooms)
      : stage_(stage), frame_(frame) {
    for (size_t i = 0; i < stage.values.size(); ++i) {
      std::byte* const room = scratch_ + rooms.StartOf(i);
      const int operand = stage.OperandAt(static_cast<int>(i));
      slots_[i] = {.room = room,
                   .data = room,
                   .strides = operand == kNowhere
                                  ? Extents()
                                  : ByteStrides(frame, stage.operands[operand]),
                   .has_room = rooms.Holds(i),
                   .source = nullptr,
                   .counts = {}};
    }
  }

  uint8_t faults() const { return faults_; }

  void Run(const Blocks& block) {
    const Extents& counts = block.counts();
    for (size_t i = 0; i < stage_.values.size(); ++i)
      Load(stage_.values[i], block, slots_[i]);
    // An output may be an input, so only the last step writes to one.
    const bool writes_directly =
        stage_.EndsInAStore() && PointLastStepAtItsOutput(block);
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
    Extents strides;  // of its operand
    bool has_room;
    // What `room` holds a copy of.
    const std::byte* source;
    Extents counts;
  };

  void Load(const IntegerStage::Value& value, const Blocks& block,
            Slot& slot) const {
    const Extents& counts = block.counts();
    const std::byte* source = reinterpret_cast<const std::byte*>(&value.bits);
    if (value.operand != kNowhere) {
      source = slot.data = block.Address(stage_.operands[value.operand]);
      if (!slot.has_room || IsDense(counts, slot.strides, value.dtype)) return;
      slot.data = slot.room;
    } else if (!value.is_number) {
      return;
    }
    if (slot.source == source && slot.counts == counts) return;
    slot.source = source;
    slot.counts = counts;
    internal::Copy(CopyOf(counts, value.dtype, source, slot.strides, slot.room,
                          DenseByteStrides(counts, value.dtype)));
  }

  bool PointLastStepAtItsOutput(const Blocks& block) {
    const auto [value, operand] = stage_.stores.back();
    const Placed& to = stage_.operands[operand];
    Slot& slot = slots_[value];
    const bool is_dense =
        !slot.has_room || IsDense(block.counts(), slot.strides, to.dtype);
    slot.data = is_dense ? block.Address(to) : slot.room;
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
  const Rooms rooms(*this, frame);
  std::atomic<uint8_t> faults = 0;
  const auto task = [&](Blocks& blocks) {
    Evaluator evaluator(*this, frame, rooms);
    while (blocks.Next()) evaluator.Run(blocks);
    faults |= evaluator.faults();
  };
  Blocks::Split(frame, loops, {rooms.points(), transposes},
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
  // Empty lines may be at null.
  const Extents from_strides = terms > 0 ? ByteStrides(frame, from) : Extents();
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
