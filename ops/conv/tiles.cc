#include "ops/conv/tiles.h"

#include <algorithm>
#include <utility>

#include "helper/runtime/runtime.h"
#include "jit/base/arithmetic.h"
#include "jit/conv/geometry.h"
#include "jit/gemm/block.h"
#include "ops/copy.h"
#include "ops/parallel.h"

namespace jitkern::internal {
namespace {

// Where strides or dilation skip most rows, each tap's rows are copied apart.
int64_t CopiedRows(const Window& window, int64_t outputs) {
  return std::min(InputSpan(window, outputs), window.size * outputs);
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
  while (rows > 1 && CopiedRows(down.window, rows) *
                             InputSpan(across.window, across.outputs) >
                         inputs)
    --rows;
  return rows * across.outputs;
}

// Of the fewest even parts that have at most `limit` each.
int64_t LargestPart(int64_t count, int64_t limit) {
  return CeilDiv(count, CeilDiv(count, limit));
}

}  // namespace

int64_t InputSpan(const Window& window, int64_t outputs) {
  return (outputs - 1) * window.stride + Reach(window);
}

ImageAxis::ImageAxis(Window given, AutoPad auto_pad, int64_t size,
                     int64_t outputs)
    : window(given), size(size), outputs(outputs) {
  if (auto_pad == AutoPad::kNone) return;
  const int64_t padding =
      std::max<int64_t>(InputSpan(window, outputs) - size, 0);
  window.pad_begin = (padding + (auto_pad == AutoPad::kSameLower)) / 2;
  window.pad_end = padding - window.pad_begin;
}

bool ImageAxis::IsInside(IndexRange range) const {
  const int64_t first = FirstInput(range);
  return first >= 0 && first + InputSpan(window, range.size) <= size;
}

IndexRange ImageAxis::Inputs(IndexRange range) const {
  const int64_t first = FirstInput(range);
  const int64_t start = std::clamp<int64_t>(first, 0, size);
  return {
      start,
      std::clamp(first + InputSpan(window, range.size), start, size) - start};
}

IndexRange ImageAxis::UsedTaps(IndexRange range) const {
  const int64_t last = FirstInput({End(range) - 1, 1});
  const int64_t begin = last < 0 ? CeilDiv(-last, window.dilation) : 0;
  const int64_t end =
      std::min(window.size, CeilDiv(size - FirstInput(range), window.dilation));
  return {begin, std::max<int64_t>(end - begin, 0)};
}

void ImageAxis::WriteCounts(IndexRange range, bool with_padding,
                            float* to) const {
  std::fill_n(to, range.size, static_cast<float>(window.size));
  ImageAxis counted = *this;
  if (with_padding) {
    counted.size += std::exchange(counted.window.pad_begin, 0) + window.pad_end;
  }
  const auto count_edge = [&](int64_t i) {
    const IndexRange output = {range.start + i, 1};
    if (counted.IsInside(output)) return false;
    // A dilated window may miss the image, and then gives 0.
    to[i] = std::max(static_cast<float>(counted.UsedTaps(output).size), 1.0F);
    return true;
  };
  int64_t head = 0;
  while (head < range.size && count_edge(head)) ++head;
  int64_t tail = range.size - 1;
  while (tail > head && count_edge(tail)) --tail;
}

// An item is a row of outputs, or a part of one where the rows are few.
void ShareOutputs(
    const Executor& executor, const Workspace& workspace, double cost,
    Sheets sheets, ImageSize outputs,
    const std::function<void(const ImageRegion&, std::byte*)>& run) {
  constexpr int64_t kEnoughRows = 32;
  constexpr int64_t kPartPixels = 24;
  // Fewer would not repay reading the weights, and the margins of the windows.
  constexpr int64_t kLeastPixels = 48;
  const int64_t width = outputs.width;
  const int64_t in_row = outputs.height >= kEnoughRows
                             ? 1
                             : std::max<int64_t>(width / kPartPixels, 1);
  const int64_t in_sheet = outputs.height * in_row;
  const auto run_items = [&](IndexRange all, std::byte* scratch) {
    ForEachRectangle(all, in_sheet, [&](IndexRange own, IndexRange pixels) {
      ForEachRectangle(pixels, in_row, [&](IndexRange rows, IndexRange parts) {
        const int64_t first = parts.start * kPartPixels;
        const int64_t end =
            End(parts) == in_row ? width : End(parts) * kPartPixels;
        run({own, rows, {first, end - first}}, scratch);
      });
    });
  };
  Items items = {sheets.count * in_sheet, cost,
                 std::min(CeilDiv(kLeastPixels * in_row, width), in_sheet),
                 in_sheet};
  if (sheets.together > 0 &&
      sheets.count >= sheets.together * UsefulTasks(cost, executor.threads())) {
    items.least_run = items.group = sheets.together * in_sheet;
  }
  ParallelFor(executor, items, run_items, workspace);
}

TileGrid::TileGrid(ImageSize outputs, int64_t pixels)
    : largest_{LargestPart(outputs.height,
                           std::max<int64_t>(pixels / outputs.width, 1)),
               LargestPart(outputs.width, pixels)} {}

// The inputs, the outputs and a strip of weights share L2.
TileLimits::TileLimits(const WindowDesc& desc, int64_t out_channels,
                       int64_t weights) {
  const int64_t l2 = GetRuntime().target.caches.l2 / sizeof(float);
  const int64_t room = l2 / 3;
  // A tile has so many pixels of a row, however large their windows. Each tile
  // reads all the weights, which takes more pixels to repay from beyond L2.
  const int64_t least = weights > l2 ? 96 : 12;
  input_floats =
      std::max(room, CopiedRows(desc.height, 1) * InputSpan(desc.width, least) *
                         desc.channels);
  pixels = std::clamp<int64_t>(room / out_channels, 256, 1024);
}

ImageTiles::ImageTiles(const WindowDesc& desc, const TileLimits& limits,
                       const ImageArgs& args, const ImageAxis& down,
                       const ImageAxis& across)
    : TileGrid({down.outputs, across.outputs},
               TilePixels(desc, limits, down, across)),
      desc_(desc),
      args_(args),
      down_(down),
      across_(across),
      input_floats_(limits.input_floats) {}

TileInputs ImageTiles::InRows(const ImageTile& tile, const float* first,
                              IndexRange rows) const {
  const int64_t channels = desc_.channels;
  const int64_t pitch = across_.size * channels;
  return {
      first,
      {down_.window.stride * pitch, down_.window.dilation * pitch},
      {across_.window.stride * channels, across_.window.dilation * channels},
      (down_.FirstInput(tile.rows) - rows.start) * pitch,
      across_.FirstInput(tile.columns) * channels,
      rows.size * pitch,
      pitch};
}

bool ImageTiles::FitsRows(const ImageTile& tile) const {
  return tile.columns.size == across_.outputs &&
         down_.Inputs(tile.rows).size * across_.size * desc_.channels <=
             input_floats_;
}

TileInputs ImageTiles::TransposeRows(const ImageTile& tile,
                                     float* scratch) const {
  const IndexRange rows = down_.Inputs(tile.rows);
  Transpose(ImageOf(tile) + rows.start * across_.size,
            down_.size * across_.size, desc_.channels, rows.size * across_.size,
            scratch, desc_.channels);
  return InRows(tile, scratch, rows);
}

TileInputs ImageTiles::Unpadded(const ImageTile& tile, float padding,
                                float* scratch) const {
  if (is_nhwc()) return InRows(tile, ImageOf(tile), {0, down_.size});
  // At an edge, a tall window takes many pointers, which padding saves.
  const bool is_tall_and_wide = down_.window.size > 3 && across_.outputs >= 12;
  if (is_tall_and_wide || !FitsRows(tile))
    return Inputs(tile, padding, scratch);
  return TransposeRows(tile, scratch);
}

TileInputs ImageTiles::Inputs(const ImageTile& tile, float padding,
                              float* scratch) const {
  const TileInputs image = InRows(tile, ImageOf(tile), {0, down_.size});
  const bool is_inside =
      down_.IsInside(tile.rows) && across_.IsInside(tile.columns);
  const bool has_plain_rows = Reach(down_.window) == 1 &&
                              down_.window.stride == 1 &&
                              across_.window.stride == 1;
  if (is_inside && (is_nhwc() || (has_plain_rows && FitsRows(tile)))) {
    const TileInputs rows = is_nhwc() ? image : TransposeRows(tile, scratch);
    return {rows.first + rows.top + rows.left, rows.down, rows.across};
  }
  const int64_t channels = desc_.channels;
  const Window& window = down_.window;
  const int64_t top = down_.FirstInput(tile.rows);
  const int64_t left = across_.FirstInput(tile.columns);
  const int64_t width = InputSpan(across_.window, tile.columns.size);
  const int64_t pitch = width * channels;
  const int64_t rows = CopiedRows(window, tile.rows.size);
  const bool apart = rows < InputSpan(window, tile.rows.size);
  // So little takes less time to copy than a call for each row does.
  constexpr int64_t kFewFloats = 1024;
  if (!is_nhwc() && !apart && rows * pitch <= kFewFloats) {
    std::fill_n(scratch, rows * pitch, padding);
    TransposeInside(tile, pitch, scratch);
  } else {
    for (int64_t i = 0; i < rows; ++i) {
      const int64_t row = apart ? i / window.size * window.stride +
                                      i % window.size * window.dilation
                                : i;
      CopyRow(tile.image, top + row, left, width, padding, scratch + i * pitch);
    }
  }
  return {scratch,
          apart ? WindowSteps{window.size * pitch, pitch}
                : WindowSteps{window.stride * pitch, window.dilation * pitch},
          image.across};
}

TileInputs ImageTiles::ProductInputs(const ImageTile& tile,
                                     float* scratch) const {
  const TileInputs inputs = Inputs(tile, 0, scratch);
  const int64_t run = Reach(across_.window) * desc_.channels;
  const int64_t window = down_.window.size * run;
  // Planes may have been transposed in whole rows, of which it crops some
  // pixels.
  const int64_t copied_width =
      std::max(InputSpan(across_.window, tile.columns.size),
               is_nhwc() ? 0 : across_.size);
  const int64_t used =
      CopiedRows(down_.window, tile.rows.size) * copied_width * desc_.channels;
  if (tile.rows.size == 1 || tile.columns.size > kFewRows ||
      used + tile.pixels() * window > input_floats_) {
    return inputs;
  }
  float* to = scratch + used;
  for (int64_t row = 0; row < tile.rows.size; ++row) {
    for (int64_t column = 0; column < tile.columns.size; ++column) {
      const float* from = inputs.first + row * inputs.down.output +
                          column * inputs.across.output;
      for (int64_t i = 0; i < down_.window.size; ++i)
        to = std::copy_n(from + i * inputs.down.tap, run, to);
    }
  }
  return {scratch + used,
          {tile.columns.size * window, run},
          {window, inputs.across.tap}};
}

void ImageTiles::WritePlanes(const ImageTile& tile, const float* from,
                             int64_t channels) const {
  const int64_t plane = down_.outputs * across_.outputs;
  Transpose(from, channels, tile.pixels(), channels,
            args_.y + tile.image * channels * plane + FirstPixel(tile) % plane,
            plane);
}

void ImageTiles::TransposeInside(const ImageTile& tile, int64_t pitch,
                                 float* to) const {
  const IndexRange rows = down_.Inputs(tile.rows);
  const IndexRange columns = across_.Inputs(tile.columns);
  if (rows.size == 0 || columns.size == 0) return;
  const float* from = ImageOf(tile) + rows.start * across_.size + columns.start;
  to += (rows.start - down_.FirstInput(tile.rows)) * pitch +
        (columns.start - across_.FirstInput(tile.columns)) * desc_.channels;
  CopyFloats(from, to, {desc_.channels, down_.size * across_.size, 1},
             {columns.size, 1, desc_.channels},
             {rows.size, across_.size, pitch});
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

}  // namespace jitkern::internal
