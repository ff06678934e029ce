#include "jit/math/winograd.h"

#include <cstddef>
#include <functional>
#include <vector>

#include "gen/generate.h"
#include "gen/ir/builder.h"
#include "jit/gemm/planner.h"
#include "jit/math/basic.h"

namespace jitkern::gen {
namespace {

using Line = std::vector<Value>;

// Applies `along` down the columns of a square of `side`, and then along the
// rows of the result. Calls load(row, column) and store(row, column, value).
void TransformSquare(int side, const std::function<Line(const Line&)>& along,
                     const std::function<Value(int, int)>& load,
                     const std::function<void(int, int, Value)>& store) {
  std::vector<Line> columns(side);
  for (int column = 0; column < side; ++column) {
    for (int row = 0; row < side; ++row)
      columns[column].push_back(load(row, column));
    columns[column] = along(columns[column]);
  }
  for (int row = 0; row < std::ssize(columns[0]); ++row) {
    Line line;
    for (const Line& column : columns) line.push_back(column[row]);
    line = along(line);
    for (int column = 0; column < std::ssize(line); ++column)
      store(row, column, line[column]);
  }
}

class WinogradRecorder {
 public:
  WinogradRecorder(Builder& b, const WinogradShape& shape)
      : b_(b), shape_(shape), span_(TileSpan(shape.tile)) {}

  void Record(WinogradStep step) {
    if (step != WinogradStep::kWeights) b_.Rows(Field(&WinogradArgs::count));
    switch (step) {
      case WinogradStep::kWeights:
        return RecordWeights();
      case WinogradStep::kMagnitudes:
        return RecordMagnitudes();
      case WinogradStep::kInputs:
        return RecordInputs();
      case WinogradStep::kOutputs:
        return RecordOutputs();
    }
  }

 private:
  template <class Member>
  Integer Field(Member WinogradArgs::*member) {
    return b_.Field(kOnlyArgument<const WinogradArgs*>, member);
  }
  Stream Row(int index, Integer step) {
    return {b_.Field(b_.Read(kOnlyArgument<const WinogradArgs*>),
                     offsetof(WinogradArgs, rows) + index * sizeof(float*)),
            step, 1};
  }
  Stream Matrix(int64_t step) {
    return {Field(&WinogradArgs::matrix), step, 1};
  }
  Value PerChannel() {
    return b_.Load({Field(&WinogradArgs::per_channel), 0, 1});
  }
  int64_t Point(int row, int column) const { return row * span_ + column; }

  void RecordWeights() {
    const int64_t panel = shape_.channels * kPanelWidth;
    const int64_t point_step = CeilDiv(shape_.sheet, kPanelWidth) *
                               PlainPanelBytes(DType::kF32, shape_.channels) /
                               kFloatBytes;
    b_.Columns(panel);
    const Stream taps = Row(0, 0);
    TransformSquare(
        kWinogradTaps,
        [&](const Line& w) { return math::WinogradTaps(w, shape_.tile); },
        [&](int row, int column) {
          return b_.Load(taps, (row * kWinogradTaps + column) * panel);
        },
        [&](int row, int column, Value value) {
          b_.Store(Matrix(0), value, Point(row, column) * point_step);
        });
  }

  // The order of a sum would depend on the pixel's place in the run, and so on
  // the threads, if the step were a literal that lets pixels be interleaved.
  void RecordMagnitudes() {
    b_.Columns(shape_.channels);
    for (int row = 0; row < span_; ++row) {
      const Value x = b_.Load(Row(row, Field(&WinogradArgs::pixel_step)));
      b_.Store({Field(&WinogradArgs::matrix), 1, 0},
               RowSum(math::Abs(x) * PerChannel()), row * kMagnitudeStep);
    }
  }

  void RecordInputs() {
    const int64_t channels = shape_.channels;
    b_.Columns(channels);
    TransformSquare(
        span_, math::WinogradInputs<Value>,
        [&](int row, int column) {
          return b_.Load(Row(row, shape_.tile * channels), column * channels);
        },
        [&](int row, int column, Value value) {
          b_.Store(Matrix(shape_.tile_step), value,
                   Point(row, column) * shape_.point_step);
        });
  }

  void RecordOutputs() {
    const int64_t channels = shape_.out_channels;
    b_.Columns(shape_.sheet);
    TransformSquare(
        span_, math::WinogradOutputs<Value>,
        [&](int row, int column) {
          return b_.Load(Matrix(shape_.tile_step),
                         Point(row, column) * shape_.point_step);
        },
        [&](int row, int column, Value sum) {
          const auto [low, high] = shape_.bounds;
          Value y = sum + PerChannel();
          if (low > -math::kInfinity) y = Max(low, y);
          if (high < math::kInfinity) y = Min(high, y);
          b_.Store(Row(row, shape_.tile * channels), y, column * channels);
        });
  }

  Builder& b_;
  const WinogradShape& shape_;
  const int span_;
};

}  // namespace

MachineCode GenerateWinograd(const Target& target, const WinogradShape& shape,
                             WinogradStep step) {
  Builder b(target.isa, Precision::kFloat);
  WinogradRecorder(b, shape).Record(step);
  return Generate(b.program(), target);
}

}  // namespace jitkern::gen
