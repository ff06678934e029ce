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

constexpr int64_t kScratchBytes = 16 << 10;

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
    for (int i = 0; i < std::ssize(stage.values); ++i) {
      starts_[i] = static_cast<int>(bytes);
      const IntegerStage::Value& value = stage.values[i];
      const bool is_output =
          stage.EndsInAStore() && i == stage.stores.back().value;
      if (!has_no_gaps(is_output ? stage.stores.back().operand : value.operand))
        bytes += ElementBytes(value.dtype);
    }
    // A power of two keeps the rooms aligned.
    points_ = static_cast<int64_t>(
        std::bit_floor(kScratchBytes / std::max<uint64_t>(bytes, 1)));
  }

  int64_t points() const { return points_; }  // of a block
  int64_t StartOf(size_t value) const { return starts_[value] * points_; }

 private:
  int64_t points_;
  int starts_[IntegerStage::kMaxValues];  // for one point
};

// One task.
class Evaluator {
 public:
  Evaluator(const IntegerStage& stage, const Frame& frame, const Rooms& rooms)
      : stage_(stage), frame_(frame) {
    for (size_t i = 0; i < stage.values.size(); ++i) {
      std::byte* const room = scratch_ + rooms.StartOf(i);
      slots_[i] = {.room = room, .data = room, .source = nullptr, .counts = {}};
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
