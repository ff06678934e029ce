#include "jit/math/windows.h"
#include "more/exports.h"
#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

template <WindowOp kOp>
void Pixel(const WindowShape& shape, const WindowRow& row, int64_t pixel) {
  const int64_t channels = shape.channels;
  ForEachSpan<float>(channels, [&](auto span) JITKERN_BODY {
    using V = VecOf<decltype(span)>;
    V total = kOp == WindowOp::kMax ? -math::kInfinity : 0.0;
    if constexpr (kOp == WindowOp::kWeightedSum)
      total = span.Load(row.weights +
                        shape.height * shape.width * shape.weight_step);
    const float* first = row.x + pixel * shape.pixel_step;
    for (int64_t i = row.down.begin; i < row.down.end; ++i) {
      const float* x = first + (i - row.down.begin) * row.row_step;
      V part = kOp == WindowOp::kAverage ? V(0.0) : total;
      for (int64_t j = row.across.begin; j < row.across.end;
           ++j, x += shape.tap_step) {
        if constexpr (kOp == WindowOp::kWeightedSum) {
          const int64_t tap = i * shape.width + j;
          part = Fma(span.Load(x),
                     span.Load(row.weights + tap * shape.weight_step), part);
        } else {
          part = kOp == WindowOp::kMax ? math::MaxOrNan(span.Load(x), part)
                                       : part + span.Load(x);
        }
      }
      total = kOp == WindowOp::kAverage ? total + part : part;
    }
    if constexpr (kOp == WindowOp::kAverage)
      total = total / V(row.counts[pixel]);
    if constexpr (kOp == WindowOp::kWeightedSum)
      total = math::Clamp(total, shape.bounds.low, shape.bounds.high);
    span.Store(row.y + pixel * channels, total);
  });
}

}  // namespace

void JITKERN_ISA::ChannelwiseRow(const WindowShape& shape,
                                 const WindowRow& row) {
  const auto one = shape.op == WindowOp::kWeightedSum
                       ? Pixel<WindowOp::kWeightedSum>
                   : shape.op == WindowOp::kMax ? Pixel<WindowOp::kMax>
                                                : Pixel<WindowOp::kAverage>;
  for (int64_t pixel = 0; pixel < row.pixels; ++pixel) one(shape, row, pixel);
}

}  // namespace jitkern::more
