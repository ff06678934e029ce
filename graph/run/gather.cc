#include "graph/run/gather.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <utility>

#include "graph/run/blocks.h"
#include "graph/run/indices.h"
#include "jit/base/status.h"

namespace jitkern::graph {
namespace {

bool IsBelow(int64_t index, int64_t length) {
  return static_cast<uint64_t>(index) < static_cast<uint64_t>(length);
}

// Counts `index` from the start of its axis. False if it is outside that.
bool Normalize(int64_t& index, int64_t length) {
  if (IsBelow(index, length)) [[likely]]
    return true;
  if (index < 0) index += length;
  return IsBelow(index, length);
}

// Where a task has written some rows of a packed table. Text repeats its
// tokens, and a row is copied faster than it is unpacked.
using RecentRows = std::array<std::pair<int64_t, const std::byte*>, 512>;

// A stage with the sizes of one call. Strides are in bytes.
class Picker {
 public:
  Picker(const GatherStage& stage, const Frame& frame)
      : stage_(stage),
        entry_bytes_(frame.Size(stage.entry) * ElementBytes(stage.out.dtype)),
        table_strides_(ByteStrides(frame, stage.table)),
        index_strides_(ByteStrides(frame, stage.indices)),
        out_strides_(ByteStrides(frame, stage.out)) {
    for (int i = 0; const auto [length, stride] : stage.axes) {
      axes_[i++] = {frame.Size(length),
                    frame.Size(stride) * ElementBytes(stage.table.dtype)};
    }
  }

  // False if it stopped at a bad index.
  template <class Index>
  bool Run(const Blocks& block, std::optional<RecentRows>& recent) const {
    if (recent) return PickPacked<Index>(block, *recent);
    if (stage_.axes.size() > 1) return PickByTuples<Index>(block);
    switch (entry_bytes_) {
      case 1:
        return PickBytes<Index, 1>(block);
      case 2:
        return PickBytes<Index, 2>(block);
      case 4:
        return PickBytes<Index, 4>(block);
      case 8:
        return PickBytes<Index, 8>(block);
      default:
        return PickBytes<Index, 0>(block);
    }
  }

 private:
  // Calls pick(index, table, out) at each point, while that gives true.
  template <class Index, class Pick>
  [[gnu::flatten, gnu::noinline]] bool ForEachPoint(const Blocks& block,
                                                    Pick pick) const {
    const auto [columns, rows, batches] = block.counts();
    const std::byte* const table =
        stage_.packed ? nullptr : block.Address(stage_.table);
    const std::byte* const indices = block.Address(stage_.indices);
    std::byte* const out = block.Address(stage_.out);
    const int64_t table_step = table_strides_[kColumnLoop];
    const int64_t index_step = index_strides_[kColumnLoop];
    const int64_t out_step = out_strides_[kColumnLoop];
    for (int64_t batch = 0; batch < batches; ++batch) {
      for (int64_t row = 0; row < rows; ++row) {
        const auto start = [&](const Extents& strides) {
          return batch * strides[kBatchLoop] + row * strides[kRowLoop];
        };
        const std::byte* from = table + start(table_strides_);
        const std::byte* index = indices + start(index_strides_);
        std::byte* to = out + start(out_strides_);
#pragma GCC unroll 4
        for (int64_t i = 0; i < columns; ++i) {
          if (!pick(reinterpret_cast<const Index*>(index + i * index_step),
                    from + i * table_step, to + i * out_step)) {
            return false;
          }
        }
      }
    }
    return true;
  }

  // A kBytes of 0 stands for any size.
  template <class Index, int kBytes>
  bool PickBytes(const Blocks& block) const {
    return ForEachPoint<Index>(
        block, [axis = axes_[0], bytes = entry_bytes_](
                   const Index* index, const std::byte* table, std::byte* out) {
          int64_t place = *index;
          if (!Normalize(place, axis.length)) return false;
          std::memcpy(out, table + place * axis.stride,
                      kBytes != 0 ? kBytes : bytes);
          return true;
        });
  }

  template <class Index>
  bool PickByTuples(const Blocks& block) const {
    return ForEachPoint<Index>(
        block,
        [this](const Index* indices, const std::byte* table, std::byte* out) {
          for (size_t i = 0; i < stage_.axes.size(); ++i) {
            int64_t place = indices[i];
            if (!Normalize(place, axes_[i].length)) return false;
            table += place * axes_[i].stride;
          }
          std::memcpy(out, table, entry_bytes_);
          return true;
        });
  }

  template <class Index>
  bool PickPacked(const Blocks& block, RecentRows& recent) const {
    return ForEachPoint<Index>(
        block, [&](const Index* index, const std::byte*, std::byte* out) {
          return ReadRow(*index, recent, out);
        });
  }

  [[gnu::noinline]] bool ReadRow(int64_t row, RecentRows& recent,
                                 std::byte* out) const {
    if (!Normalize(row, axes_[0].length)) {
      std::memset(out, 0, entry_bytes_);
      return stage_.gives_zeros_outside;
    }
    auto& [held, floats] = recent[row % std::size(recent)];
    if (floats != nullptr && held == row) {
      std::memcpy(out, floats, entry_bytes_);
      return true;
    }
    stage_.packed->ReadRow(held = row, reinterpret_cast<float*>(out));
    floats = out;
    return true;
  }

  const GatherStage& stage_;
  const int64_t entry_bytes_;
  const Extents table_strides_;
  const Extents index_strides_;
  const Extents out_strides_;
  GatherStage::Axis axes_[Shape::kMaxRank] = {};
};

}  // namespace

void GatherStage::Run(const Frame& frame, const Executor& executor) const {
  constexpr int64_t kBlockElements = 1 << 14;
  constexpr double kIndexCost = 16;
  const double element_cost = packed ? 16 : 2;
  if (frame.Sizes(out.shape).elements() == 0) return CheckIndices(frame);
  const int64_t elements = frame.Size(entry);
  const Picker picker(*this, frame);

  const auto task = [&](Blocks& blocks) {
    std::optional<RecentRows> recent;
    if (packed) recent.emplace();
    bool fine = true;
    while (fine && blocks.Next()) {
      fine = indices.dtype == DType::kI64 ? picker.Run<int64_t>(blocks, recent)
                                          : picker.Run<int32_t>(blocks, recent);
    }
    if (!fine) CheckIndices(frame);
  };
  Blocks::Split(frame, loops, {std::max<int64_t>(kBlockElements / elements, 1)},
                kIndexCost + static_cast<double>(elements) * element_cost,
                executor, std::cref(task));
}

void GatherStage::CheckIndices(const Frame& frame) const {
  if (gives_zeros_outside) return;
  const int64_t count = frame.Sizes(indices.shape).elements();
  for (int64_t i = 0; i < count; ++i) {
    const int64_t index = IntegerAt(frame.Address(indices), indices.dtype, i);
    const int64_t length = frame.Size(axes[i % std::ssize(axes)].length);
    if (int64_t place = index; Normalize(place, length)) continue;
    throw CodedError(
        StatusCode::kOutOfRange,
        Concat("gather: index ", index, ", at place ", i, ", is outside the ",
               length, " entries of ", label));
  }
}

}  // namespace jitkern::graph
