#include <cmath>

#include "refer/exports.h"
#include "refer/scalar.h"

namespace jitkern::refer {

void ChannelwiseRow(const WindowShape& shape, const WindowRow& row) {
  const auto [op, channels, height, width, pixel_step, tap_step, weight_step,
              bounds] = shape;
  for (int64_t pixel = 0; pixel < row.pixels; ++pixel) {
    for (int64_t c = 0; c < channels; ++c) {
      double total = op == WindowOp::kMax ? -INFINITY : 0;
      for (int64_t tap = 0; tap < height * width; ++tap) {
        const int64_t i = tap / width - row.down.begin;
        const int64_t j = tap % width - row.across.begin;
        if (i < 0 || tap / width >= row.down.end || j < 0 ||
            tap % width >= row.across.end)
          continue;
        const double x =
            row.x[pixel * pixel_step + i * row.row_step + j * tap_step + c];
        total = op == WindowOp::kMax ? MaxOrNan(total, x)
                : op == WindowOp::kAverage
                    ? total + x
                    : total + x * row.weights[tap * weight_step + c];
      }
      if (op == WindowOp::kAverage) total /= row.counts[pixel];
      if (op == WindowOp::kWeightedSum)
        total += row.weights[height * width * weight_step + c];
      row.y[pixel * channels + c] = Clamp(static_cast<float>(total), bounds);
    }
  }
}

}  // namespace jitkern::refer
