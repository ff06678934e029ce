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

// The inputs from the first tap of `outputs` windows to the last.
int64_t Span(const Window& window, int64_t outputs) {
  return (outputs - 1) * window.stride + Reach(window);
}

// Where strides or dilation skip most rows, each tap's rows are copied apart.
int64_t CopiedRows(const Window& window, int64_t outputs) {
  return std::min(Span(window, outputs), window.size * outputs);
}

int64_t FirstInput(const ImageAxis& axis, IndexRange outputs) {
  return outputs.start * axis.window.stride - axis.window.pad_begin;
}

bool IsInside(const ImageAxis& axis, IndexRange outputs) {
  const int64_t first = FirstInput(axis, outputs);
  return first >= 0 && first + Span(axis.window, outputs.size) <= axis.size;
}

IndexRange Part(int64_t count, int64_t parts, int64_t part) {
  const int64_t start = PartStart(count, parts, part);
  return {start, PartStart(count, parts, part + 1) - start};
}

}  // namespace

ImageAxis::ImageAxis(Window given, AutoPad auto_pad, int64_t size,
                     int64_t outputs)
    : window(given), size(size), outputs(outputs) {
  if (auto_pad == AutoPad::kNone) return;
  const int64_t padding = std::max<int64_t>(Span(window, outputs) - size, 0);
  window.pad_begin = (padding + (auto_pad == AutoPad::kSameLower)) / 2;
  window.pad_end = padding - window.pad_begin;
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
    : desc_(desc), args_(args), down_(down), across_(across) {
  const int64_t inputs = limits.input_floats / desc.channels;
  const int64_t widest =
      (inputs / CopiedRows(down.window, 1) - Reach(across.window)) /
          across.window.stride +
      1;
  column_parts_ = CeilDiv(across.outputs, std::min(widest, limits.pixels));
  int64_t rows = column_parts_ > 1
                     ? 1
                     : std::min(down.outputs, limits.pixels / across.outputs);
  while (rows > 1 &&
         CopiedRows(down.window, rows) * Span(across.window, across.outputs) >
             inputs)
    --rows;
  row_parts_ = CeilDiv(down.outputs, rows);
  parts /= std::gcd(parts, args.batch);
  if (down.outputs > 1) {
    row_parts_ = std::min(RoundUp(row_parts_, parts), down.outputs);
  } else {
    column_parts_ = std::min(RoundUp(column_parts_, parts), across.outputs);
  }
}

ImageTile ImageTiles::operator[](int64_t index) const {
  return {index / column_parts_ / row_parts_,
          Part(down_.outputs, row_parts_, index / column_parts_ % row_parts_),
          Part(across_.outputs, column_parts_, index % column_parts_)};
}

TileInputs ImageTiles::Unpadded(const ImageTile& tile) const {
  const int64_t channels = desc_.channels;
  const int64_t pitch = across_.size * channels;
  return {
      args_.x + tile.image * down_.size * pitch,
      {down_.window.stride * pitch, down_.window.dilation * pitch},
      {across_.window.stride * channels, across_.window.dilation * channels},
      FirstInput(down_, tile.rows) * pitch,
      FirstInput(across_, tile.columns) * channels,
      down_.size * pitch,
      pitch};
}

TileInputs ImageTiles::Inputs(const ImageTile& tile, float padding,
                              float* scratch) const {
  const TileInputs image = Unpadded(tile);
  if (is_nhwc() && IsInside(down_, tile.rows) &&
      IsInside(across_, tile.columns))
    return {image.first + image.top + image.left, image.down, image.across};
  const int64_t channels = desc_.channels;
  const Window& window = down_.window;
  const int64_t top = FirstInput(down_, tile.rows);
  const int64_t left = FirstInput(across_, tile.columns);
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
