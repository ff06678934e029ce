#include "ops/conv/algorithm.h"

#include <utility>

namespace jitkern::internal {

void ConvOutput::Finish(const ImageTile& pixels, IndexRange channels) const {
  if (epilogue.run == nullptr) return;
  const auto [height, width] = output;
  const bool is_nhwc = desc.output_layout == ImageLayout::kNHWC;
  const int64_t pitch = is_nhwc ? desc.out_channels : width;
  // `count` blocks of rows, each `step` rows after the last.
  const auto finish = [&](IndexRange rows, int64_t count, int64_t step,
                          IndexRange columns) {
    if (rows.size == step) rows.size *= std::exchange(count, 1);
    for (int64_t i = 0; i < count; ++i, rows.start += step) {
      float* c = y + rows.start * pitch + columns.start;
      epilogue.run(epilogue.context,
                   {0, rows.start, columns.start, rows.size, columns.size, c,
                    pitch, c, nullptr},
                   epilogue.scratch);
    }
  };
  if (is_nhwc) {
    const int64_t row = pixels.image * height + pixels.rows.start;
    finish({row * width + pixels.columns.start, pixels.columns.size},
           pixels.rows.size, width, channels);
  } else {
    const int64_t plane = pixels.image * desc.out_channels + channels.start;
    finish({plane * height + pixels.rows.start, pixels.rows.size},
           channels.size, height, pixels.columns);
  }
}

double ConvCall::Cost() const {
  // Each output costs at least a few vector instructions.
  const int64_t depth =
      down.window.size * across.window.size * (desc.channels / desc.groups) +
      32;
  return static_cast<double>(args.batch * output.height * output.width *
                             desc.out_channels) *
         static_cast<double>(depth);
}

IndexRange ConvCall::UsedTaps(IndexRange rows) const {
  const IndexRange used = down.UsedTaps(rows);
  const int64_t width = across.window.size;
  if (used.size != 1) return {used.start * width, used.size * width};
  const IndexRange columns = across.UsedTaps({0, across.outputs});
  return {used.start * width + columns.start, columns.size};
}

}  // namespace jitkern::internal
