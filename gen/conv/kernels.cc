#include <cstddef>
#include <cstdlib>
#include <vector>

#include "gen/generate.h"
#include "gen/ir/builder.h"
#include "jit/math/windows.h"

namespace jitkern::gen {

namespace {

// Records one group of neighbouring windows.
class WindowRecorder {
 public:
  WindowRecorder(Builder& b, const WindowShape& shape, int group, bool at_edge)
      : b_(b),
        shape_(shape),
        group_(group),
        at_edge_(at_edge),
        offsets_(TapOffsets(shape, group)) {}

  void Record() {
    if (!at_edge_) b_.Rows(Field(offsetof(WindowGroups, count)));
    b_.Columns(shape_.channels);
    const std::vector<Value> totals =
        shape_.op == WindowOp::kWeightedSum ? WeightedSums()
        : shape_.op == WindowOp::kMax       ? Maxima()
                                            : Averages();
    for (int pixel = 0; pixel < group_; ++pixel) {
      Value total = totals[pixel];
      if (shape_.bounds != Bounds())
        total = math::Clamp(total, shape_.bounds.low, shape_.bounds.high);
      b_.Store({Field(offsetof(WindowGroups, y), at_edge_ ? pixel : 0),
                group_ * shape_.channels, 1},
               total, at_edge_ ? 0 : pixel * shape_.channels);
    }
  }

 private:
  Integer Field(size_t offset, size_t index = 0) {
    return b_.Field(b_.Read(kOnlyArgument<const WindowGroups*>),
                    offset + index * sizeof(float*));
  }

  // `place` is an index of the offsets.
  Value Tap(size_t row, size_t place) {
    const size_t pointer = at_edge_ ? row * offsets_.size() + place : row;
    return b_.Load({Field(offsetof(WindowGroups, x), pointer),
                    group_ * shape_.pixel_step, 1},
                   at_edge_ ? 0 : offsets_[place]);
  }

  // Calls use(pixel, column of its window) for each window that has `place`.
  template <class Use>
  void ForEachUse(size_t place, Use use) const {
    for (int64_t j = 0; j < shape_.width; ++j) {
      const auto [pixel, rest] =
          std::div(offsets_[place] - j * shape_.tap_step, shape_.pixel_step);
      if (rest == 0 && pixel >= 0 && pixel < group_) use(pixel, j);
    }
  }

  std::vector<Value> WeightedSums() {
    const Stream weights = {Field(offsetof(WindowGroups, weights)), 0, 1};
    const auto weight = [&](int64_t row, int64_t column) {
      return b_.Load(weights,
                     (row * shape_.width + column) * shape_.weight_step);
    };
    std::vector<Value> totals(group_, weight(shape_.height, 0));
    for (int64_t i = 0; i < shape_.height; ++i) {
      for (size_t place = 0; place < offsets_.size(); ++place) {
        const Value tap = Tap(i, place);
        ForEachUse(place, [&](int64_t pixel, int64_t j) {
          totals[pixel] = Fma(tap, weight(i, j), totals[pixel]);
        });
      }
    }
    return totals;
  }

  // Neighbours share the maxima of their columns.
  std::vector<Value> Maxima() {
    std::vector<Value> totals(group_, 0);
    for (size_t place = 0; place < offsets_.size(); ++place) {
      Value column = Tap(0, place);
      for (int64_t i = 1; i < shape_.height; ++i)
        column = math::MaxOrNan(Tap(i, place), column);
      ForEachUse(place, [&](int64_t pixel, int64_t j) {
        totals[pixel] = j == 0 ? column : math::MaxOrNan(column, totals[pixel]);
      });
    }
    return totals;
  }

  std::vector<Value> Averages() {
    std::vector<Value> totals(group_, 0);
    std::vector<Value> rows(group_, 0);
    for (int64_t i = 0; i < shape_.height; ++i) {
      for (size_t place = 0; place < offsets_.size(); ++place) {
        const Value tap = Tap(i, place);
        ForEachUse(place, [&](int64_t pixel, int64_t j) {
          rows[pixel] = j == 0 ? tap : rows[pixel] + tap;
        });
      }
      for (int pixel = 0; pixel < group_; ++pixel)
        totals[pixel] = i == 0 ? rows[pixel] : totals[pixel] + rows[pixel];
    }
    const Stream counts = {Field(offsetof(WindowGroups, counts)), group_, 0};
    for (int pixel = 0; pixel < group_; ++pixel)
      totals[pixel] = totals[pixel] / b_.Load(counts, pixel);
    return totals;
  }

  Builder& b_;
  const WindowShape& shape_;
  const int group_;
  const bool at_edge_;
  const std::vector<int64_t> offsets_;
};

}  // namespace

MachineCode GenerateChannelwise(const Target& target, const WindowShape& shape,
                                int group, bool at_edge) {
  Builder b(target.isa, Precision::kFloat);
  WindowRecorder(b, shape, group, at_edge).Record();
  return Generate(b.program(), target);
}

}  // namespace jitkern::gen
