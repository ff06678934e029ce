#include "graph/run/rows.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>

#include "jit/base/narrow_float.h"
#include "ops/parallel.h"

namespace jitkern::graph {
namespace {

// What a place holds until the rows are numbered.
constexpr int64_t kUnneeded = 0;
constexpr int64_t kNeeded = 1;
constexpr int64_t kExpanded = 3;  // and the keys that it sees are needed too

// Finds the live rows of one sequence.
class SequenceSearch {
 public:
  SequenceSearch(const FindRowsStage& stage, const Frame& frame, int64_t batch)
      : stage_(stage),
        frame_(frame),
        batch_(batch),
        length_(frame.Size(RowLength(stage.places.shape))),
        read_(PlacesIn(frame, stage.places, kReadRows) + batch * length_),
        live_(PlacesIn(frame, stage.places, kLiveRows) + batch * length_) {}

  void Run() {
    const auto is_harmless = [this](const FindRowsStage::Mask& mask) {
      return IsHarmless(mask.peaks);
    };
    if (!frame_.skipping->is_allowed ||
        !std::ranges::all_of(stage_.masks, is_harmless)) {
      std::fill_n(read_, length_, kNeeded);
    }
    std::copy_n(read_, length_, live_);
    if (stage_.search.has_open_attention) {
      std::fill_n(live_, length_, kNeeded);
      return;
    }
    int64_t* const end = live_ + length_;
    bool is_first = true;
    while (std::find(live_, end, kNeeded) != end &&
           std::find(live_, end, kUnneeded) != end) {
      for (int64_t query = 0; query < length_; ++query) {
        if (live_[query] != kNeeded) continue;
        live_[query] = kExpanded;
        for (const FindRowsStage::Mask& mask : stage_.masks) {
          if (is_first || mask.values.strides[2] != 0) Expand(mask, query);
        }
        is_first = false;
      }
    }
  }

 private:
  const float* RowOf(const Placed& value, int64_t head, int64_t query) const {
    const auto stride = [&](int axis) {
      return frame_.Size(value.strides[axis]);
    };
    return frame_.Address<float>(
        value, batch_ * stride(0) + head * stride(1) + query * stride(2));
  }

  // Whether the mask gives no query a NaN, which even a weight of 0 passes on.
  bool IsHarmless(const Placed& peaks) const {
    const Shape shape = frame_.Sizes(peaks.shape);
    for (int64_t head = 0; head < shape[1]; ++head) {
      for (int64_t query = 0; query < shape[2]; ++query) {
        const float peak = *RowOf(peaks, head, query);
        const bool gives_zeros =
            peak == -INFINITY && !stage_.search.blind_rows_spread;
        if (!std::isfinite(peak) && !gives_zeros) return false;
      }
    }
    return true;
  }

  void Expand(const FindRowsStage::Mask& mask, int64_t query) {
    const float hiding_gap =
        stage_.search.has_unbounded_keys ? kCertainGap : kLeastHidingGap;
    // Positive floats have the order of their bits, whose minimum vectorises.
    auto least = std::bit_cast<int32_t>(frame_.skipping->least_gap);
    int64_t* const live = live_;
    const int64_t length = length_;
    for (int64_t head = 0; head < frame_.Size(mask.values.shape[1]); ++head) {
      const float* values = RowOf(mask.values, head, query);
      const float peak = *RowOf(mask.peaks, head, query);
      for (int64_t key = 0; key < length; ++key) {
        const float gap = peak - values[key];
        const int32_t is_hidden = gap >= hiding_gap;
        live[key] |= 1 - is_hidden;
        const int32_t bits = std::bit_cast<int32_t>(gap);
        least = std::min(least, is_hidden != 0 ? bits : INT32_MAX);
      }
    }
    frame_.skipping->least_gap = std::bit_cast<float>(least);
  }

  const FindRowsStage& stage_;
  const Frame& frame_;
  const int64_t batch_;
  const int64_t length_;
  int64_t* const read_;
  int64_t* const live_;
};

// Whether a row is finite, and too small to overflow.
bool IsModerate(const void* row, DType dtype, int64_t size) {
  constexpr float kLimit = 1 << 20;
  int32_t is_large = 0;
  if (dtype == DType::kF32) {
    const auto* floats = static_cast<const float*>(row);
    for (int64_t i = 0; i < size; ++i)
      is_large |= !(std::abs(floats[i]) < kLimit);
  } else if (IsFloating(dtype)) {
    for (int64_t i = 0; i < size; ++i)
      is_large |= !(std::abs(ElementAt(row, dtype, i)) < kLimit);
  }
  return is_large == 0;
}

}  // namespace

void FindRowsStage::Run(const Frame& frame,
                        const Executor& /*executor*/) const {
  const Shape shape = frame.Sizes(places.shape);
  const int64_t rows = shape[1] * shape[2];
  int64_t* const read = PlacesIn(frame, places, kReadRows);
  std::fill_n(read, rows, kUnneeded);
  for (const Placed& list : reads) {
    const auto* first = frame.Address<int64_t>(list);
    const size_t count = frame.Sizes(list.shape).elements();
    for (const int64_t row : std::span(first, count)) {
      if (row >= 0) read[row] = kNeeded;
    }
  }
  for (int64_t batch = 0; rows > 0 && batch < shape[1]; ++batch)
    SequenceSearch(*this, frame, batch).Run();
  for (const RowSet set : {kLiveRows, kReadRows}) {
    int64_t count = 0;
    for (int64_t& place : std::span(PlacesIn(frame, places, set), rows))
      place = place == kUnneeded ? kNoPlace : count++;
    frame.expressions[ExpressionIndex(counts[set])] = count;
  }
  frame.Evaluate(ExpressionIndex(counts[kLiveRows]) + 1);
}

void MoveRowsStage::Run(const Frame& frame, const Executor& executor) const {
  const Shape grid = frame.Sizes(places.shape);
  const int64_t length = grid[2];
  const int64_t count = grid[1] * length;
  const Shape& packed = (to_set == kAllRows ? from : to).shape;
  const int64_t size = Shape(packed.begin() + 1, packed.end()).elements();
  const int64_t bytes = size * ElementBytes(to.dtype);
  const auto place = [&](RowSet set, int64_t row) {
    return set == kAllRows ? row : PlacesIn(frame, places, set)[row];
  };
  const auto source = [&](int64_t own) {
    return frame.Address(
        from, from_set == kAllRows ? frame.OffsetOf(from, 2, own) : own * size);
  };
  // A row that is kept may still pass a NaN to one that is not.
  const bool is_checked = from_set == kAllRows && frame.skipping->is_allowed;
  std::atomic<bool> may_matter = false;
  const auto move = [&](IndexRange rows, std::byte* /*scratch*/) {
    for (int64_t row = rows.start; row < End(rows); ++row) {
      const int64_t old_place = place(from_set, row);
      const int64_t new_place = place(to_set, row);
      if (is_checked && !IsModerate(source(row), to.dtype, size))
        may_matter = true;
      if (new_place == kNoPlace) continue;
      if (old_place == kNoPlace) {
        std::memset(frame.Address(to, new_place * size), 0, bytes);
      } else {
        std::memcpy(frame.Address(to, new_place * size), source(old_place),
                    bytes);
      }
    }
  };
  internal::ParallelFor(executor,
                        {count, 2 * static_cast<double>(count * bytes)}, move);
  if (may_matter) frame.skipping->has_failed = true;
}

}  // namespace jitkern::graph
