#include "more/conv/channelwise.h"

#include "jit/math/windows.h"
#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

template <WindowOp kOp>
void Pixel(const WindowShape& shape, const WindowRow& row, int64_t pixel) {
  const int64_t channels = shape.channels;
  ForEachSpan<float>(channels, [&](auto span) JITKERN_BODY {
    using V = VecOf<decltype(span)>;
    const float* weights = row.weights;
    V total = kOp == WindowOp::kMax ? -math::kInfinity : 0.0;
    if constexpr (kOp == WindowOp::kWeightedSum)
      total = span.Load(weights + shape.height * shape.width * channels);
    for (int64_t i = 0; i < shape.height; ++i) {
      const float* x = row.x + pixel * shape.pixel_step + i * row.row_step;
      V part = kOp == WindowOp::kAverage ? V(0.0) : total;
      for (int64_t j = 0; j < shape.width; ++j, x += shape.tap_step) {
        if constexpr (kOp == WindowOp::kWeightedSum) {
          part = Fma(span.Load(x), span.Load(weights), part);
          weights += channels;
        } else {
          part = kOp == WindowOp::kMax ? math::MaxOrNan(part, span.Load(x))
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
