#include "helper/ops/conv/tiles.h"

#include <algorithm>
#include <numeric>

#include "helper/ops/copy.h"
#include "helper/runtime/runtime.h"
#include "jit/base/arithmetic.h"
#include "jit/conv/geometry.h"

namespace jitkern::internal {
namespace {

// A tile has room for so many pixels of a row, however large their windows.
constexpr int64_t kMinPixels = 12;

// Where strides or dilation skip most rows, each tap's rows are copied apart.
int64_t CopiedRows(const Window& window, int64_t outputs) {
  return std::min(Span(window, outputs), window.size * outputs);
}

int64_t TilePixels(const WindowDesc& desc, const TileLimits& limits,
                   const ImageAxis& down, const ImageAxis& across) {
  const int64_t inputs = limits.input_floats / desc.channels;
  const int64_t widest =
      (inputs / CopiedRows(down.window, 1) - Reach(across.window)) /
          across.window.stride +
      1;
  const int64_t columns = std::min(widest, limits.pixels);
  if (columns < across.outputs) return columns;
  int64_t rows = std::min(down.outputs, limits.pixels / across.outputs);
  while (rows > 1 &&
         CopiedRows(down.window, rows) * Span(across.window, across.outputs) >
             inputs)
    --rows;
  return rows * across.outputs;
}

IndexRange Part(int64_t count, int64_t parts, int64_t part) {
  const int64_t start = PartStart(count, parts, part);
  return {start, PartStart(count, parts, part + 1) - start};
}

}  // namespace

int64_t Span(const Window& window, int64_t outputs) {
  return (outputs - 1) * window.stride + Reach(window);
}

ImageAxis::ImageAxis(Window given, AutoPad auto_pad, int64_t size,
                     int64_t outputs)
    : window(given), size(size), outputs(outputs) {
  if (auto_pad == AutoPad::kNone) return;
  const int64_t padding = std::max<int64_t>(Span(window, outputs) - size, 0);
  window.pad_begin = (padding + (auto_pad == AutoPad::kSameLower)) / 2;
  window.pad_end = padding - window.pad_begin;
}

bool ImageAxis::IsInside(IndexRange range) const {
  const int64_t first = FirstInput(range);
  return first >= 0 && first + Span(window, range.size) <= size;
}

TileGrid::TileGrid(int64_t batch, ImageSize outputs, int64_t pixels,
                   int64_t parts)
    : batch_(batch),
      outputs_(outputs),
      row_parts_(CeilDiv(outputs.height,
                         std::max<int64_t>(pixels / outputs.width, 1))),
      column_parts_(CeilDiv(outputs.width, pixels)) {
  parts /= std::gcd(parts, batch);
  if (outputs.height > 1) {
    row_parts_ = std::min(RoundUp(row_parts_, parts), outputs.height);
  } else {
    column_parts_ = std::min(RoundUp(column_parts_, parts), outputs.width);
  }
}

ImageTile TileGrid::operator[](int64_t index) const {
  return {index / column_parts_ / row_parts_,
          Part(outputs_.height, row_parts_, index / column_parts_ % row_parts_),
          Part(outputs_.width, column_parts_, index % column_parts_)};
}

ImageSize TileGrid::largest() const {
  return {CeilDiv(outputs_.height, row_parts_),
          CeilDiv(outputs_.width, column_parts_)};
}

// The inputs, the outputs and a strip of weights share L2.
TileLimits::TileLimits(const WindowDesc& desc, int64_t out_channels)
    : out_channels(out_channels) {
  const int64_t room = GetRuntime().target.caches.l2 / 3 / sizeof(float);
  input_floats =
      std::max(room, CopiedRows(desc.height, 1) * Span(desc.width, kMinPixels) *
                         desc.channels);
  pixels = std::clamp<int64_t>(room / out_channels, 256, 1024);
}

ImageTiles::ImageTiles(const WindowDesc& desc, const TileLimits& limits,
                       const ImageArgs& args, const ImageAxis& down,
                       const ImageAxis& across, int64_t parts)
    : TileGrid(args.batch, {down.outputs, across.outputs},
               TilePixels(desc, limits, down, across), parts),
      desc_(desc),
      args_(args),
      down_(down),
      across_(across) {}

TileInputs ImageTiles::Unpadded(const ImageTile& tile) const {
  const int64_t channels = desc_.channels;
  const int64_t pitch = across_.size * channels;
  return {
      args_.x + tile.image * down_.size * pitch,
      {down_.window.stride * pitch, down_.window.dilation * pitch},
      {across_.window.stride * channels, across_.window.dilation * channels},
      down_.FirstInput(tile.rows) * pitch,
      across_.FirstInput(tile.columns) * channels,
      down_.size * pitch,
      pitch};
}

TileInputs ImageTiles::Inputs(const ImageTile& tile, float padding,
                              float* scratch) const {
  const TileInputs image = Unpadded(tile);
  if (is_nhwc() && down_.IsInside(tile.rows) && across_.IsInside(tile.columns))
    return {image.first + image.top + image.left, image.down, image.across};
  const int64_t channels = desc_.channels;
  const Window& window = down_.window;
  const int64_t top = down_.FirstInput(tile.rows);
  const int64_t left = across_.FirstInput(tile.columns);
  const int64_t width = Span(across_.window, tile.columns.size);
  const int64_t pitch = width * channels;
  const int64_t rows = CopiedRows(window, tile.rows.size);
  const bool apart = rows < Span(window, tile.rows.size);
  for (int64_t i = 0; i < rows; ++i) {
    const int64_t row = apart ? i / window.size * window.stride +
                                    i % window.size * window.dilation
                              : i;
    CopyRow(tile.image, top + row, left, width, padding, scratch + i * pitch);
  }
  return {scratch,
          apart ? WindowSteps{window.size * pitch, pitch}
                : WindowSteps{window.stride * pitch, window.dilation * pitch},
          image.across};
}

void ImageTiles::CopyRow(int64_t image, int64_t row, int64_t first,
                         int64_t count, float padding, float* to) const {
  const int64_t channels = desc_.channels;
  const int64_t width = across_.size;
  const bool is_inside = row >= 0 && row < down_.size;
  const int64_t begin =
      is_inside ? std::clamp<int64_t>(-first, 0, count) : count;
  const int64_t end = std::clamp<int64_t>(width - first, begin, count);
  std::fill(to, to + begin * channels, padding);
  std::fill(to + end * channels, to + count * channels, padding);
  if (begin == end) return;
  const int64_t plane = down_.size * width;
  const float* from = args_.x + image * plane * channels;
  const int64_t pixel = row * width + first + begin;
  if (desc_.input_layout == ImageLayout::kNHWC) {
    std::copy_n(from + pixel * channels, (end - begin) * channels,
                to + begin * channels);
  } else {
    Transpose(from + pixel, plane, channels, end - begin, to + begin * channels,
              channels);
  }
}

int UsefulTasks(double cost, int threads) {
  // Fewer take less time than waking a thread does.
  constexpr double kMinTaskCost = 1 << 18;
  return static_cast<int>(std::clamp<double>(cost / kMinTaskCost, 1, threads));
}

}  // namespace jitkern::internal
