#include "ops/conv/transposed.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <utility>

#include "jit/base/arithmetic.h"
#include "jit/conv/geometry.h"
#include "ops/copy.h"

namespace jitkern::internal {
namespace {

int64_t OrdinarySize(const Window& window) {
  return CeilDiv(Reach(window), window.stride);
}

int64_t TapOfAxis(const Window& window, int64_t place, int64_t tap) {
  const int64_t distance =
      (OrdinarySize(window) - 1 - tap) * window.stride + place;
  return distance % window.dilation == 0 && distance < Reach(window)
             ? distance / window.dilation
             : -1;
}

// Along one axis: whole cells, or some places of one.
struct CellRun {
  int64_t output;  // the first, like the next two
  int64_t cell;    // in the tile
  int64_t place;
  int64_t cells;
  int64_t places;
};

// The outputs that some cells hold, along one axis.
struct CellOutputs {
  CellOutputs(const Window& window, AutoPad auto_pad, IndexRange cells,
              int64_t count)
      : stride(window.stride),
        origin(cells.start * stride - Cropped(window, auto_pad) % stride),
        first(std::max<int64_t>(origin, 0)),
        end(std::min(origin + cells.size * stride, count)) {}

  template <class Visit>
  void ForEachRun(Visit visit) const {
    for (int64_t output = first; output < end;) {
      const auto [cell, place] = std::div(output - origin, stride);
      const int64_t places = std::min(stride - place, end - output);
      const int64_t cells = places == stride ? (end - output) / stride : 1;
      visit(CellRun{output, cell, place, cells, places});
      output += cells * places;
    }
  }

  int64_t stride;
  int64_t origin;  // where the first cell starts
  int64_t first;
  int64_t end;
};

// The loops go from the innermost out.
void CopyLoops(const float* from, float* to, std::span<const CopyLoop> loops) {
  if (loops.size() == 3)
    return CopyFloats(from, to, loops[0], loops[1], loops[2]);
  const CopyLoop& outer = loops.back();
  for (int64_t i = 0; i < outer.count; ++i) {
    CopyLoops(from + i * outer.from_stride, to + i * outer.to_stride,
              loops.first(loops.size() - 1));
  }
}

// Two loops follow the target, and the longest of the others comes next.
void CopyInBestOrder(const float* from, float* to,
                     std::array<CopyLoop, 6> loops) {
  std::ranges::sort(loops, {}, [](const CopyLoop& loop) {
    return loop.count > 1 ? loop.to_stride : INT64_MAX;
  });
  std::swap(loops[2], *std::ranges::max_element(loops.begin() + 2, loops.end(),
                                                {}, &CopyLoop::count));
  CopyLoops(from, to, loops);
}

}  // namespace

int64_t Cropped(const Window& window, AutoPad auto_pad) {
  if (auto_pad == AutoPad::kNone) return window.pad_begin;
  const int64_t all = std::max<int64_t>(TransposedPadding(window), 0);
  return auto_pad == AutoPad::kSameUpper ? all / 2 : all - all / 2;
}

ConvDesc Ordinary(const ConvDesc& desc) {
  if (!desc.transposed) return desc;
  ConvDesc ordinary = desc;
  ordinary.transposed = false;
  ordinary.auto_pad = AutoPad::kNone;
  for (Window* window : {&ordinary.height, &ordinary.width}) {
    ordinary.out_channels *= window->stride;
    *window = {.size = OrdinarySize(*window)};
  }
  return ordinary;
}

ImageAxis OrdinaryAxis(const ConvDesc& desc, const Window& given, int64_t size,
                       int64_t outputs) {
  if (!desc.transposed) return {given, desc.auto_pad, size, outputs};
  const int64_t cropped = Cropped(given, desc.auto_pad);
  const int64_t taps = OrdinarySize(given);
  return {{.size = taps, .pad_begin = taps - 1 - cropped / given.stride},
          AutoPad::kNone,
          size,
          CeilDiv(cropped % given.stride + outputs, given.stride)};
}

int64_t GivenTap(const ConvDesc& desc, int64_t place, int64_t tap) {
  if (!desc.transposed) return tap;
  const int64_t width = OrdinarySize(desc.width);
  const int64_t row =
      TapOfAxis(desc.height, place / desc.width.stride, tap / width);
  const int64_t column =
      TapOfAxis(desc.width, place % desc.width.stride, tap % width);
  return row < 0 || column < 0 ? -1 : row * desc.width.size + column;
}

IndexRange CellsWith(const Window& window, AutoPad auto_pad, IndexRange cells,
                     int64_t outputs, int64_t place) {
  const CellOutputs held(window, auto_pad, cells, outputs);
  const auto before = [&](int64_t output) {
    return CeilDiv(std::max<int64_t>(output - held.origin - place, 0),
                   held.stride);
  };
  return {cells.start + before(held.first),
          before(held.end) - before(held.first)};
}

IndexRange Phase::Among(IndexRange range) const {
  const auto first = std::ranges::lower_bound(taps, range.start);
  const auto end = std::ranges::lower_bound(taps, End(range));
  return {first - taps.begin(), end - first};
}

std::vector<Phase> PhasesOf(const ConvDesc& desc) {
  const ConvDesc ordinary = Ordinary(desc);
  const int64_t outputs = desc.out_channels / desc.groups;
  const int64_t places = ordinary.out_channels / desc.out_channels;
  const int64_t window = ordinary.height.size * ordinary.width.size;
  std::vector<Phase> phases;
  for (int64_t place = 0; place < places; ++place) {
    std::vector<int64_t> taps;
    taps.reserve(window);
    for (int64_t tap = 0; tap < window; ++tap) {
      if (GivenTap(desc, place, tap) >= 0) taps.push_back(tap);
    }
    if (phases.empty() || phases.back().taps != taps)
      phases.push_back({{place * outputs, 0}, std::move(taps)});
    phases.back().columns.size += outputs;
  }
  return phases;
}

ImageTile ScatterCells(const ConvDesc& desc, const ImageTile& tile,
                       const Cells& cells, ImageSize output, float* y) {
  const int64_t down = desc.height.stride;
  const int64_t across = desc.width.stride;
  const CellOutputs rows(desc.height, desc.auto_pad, tile.rows, output.height);
  const CellOutputs columns(desc.width, desc.auto_pad, tile.columns,
                            output.width);
  const int64_t own = desc.out_channels / desc.groups;
  const int64_t plane = output.height * output.width;
  const bool is_nhwc = desc.output_layout == ImageLayout::kNHWC;
  const int64_t pixel_step = is_nhwc ? desc.out_channels : 1;
  const int64_t channel_step = is_nhwc ? 1 : plane;
  y += tile.image * desc.out_channels * plane +
       cells.groups.start * own * channel_step;
  const int64_t place_step = own * cells.column_step;
  const CopyLoop channels = {own, cells.column_step, channel_step};
  const CopyLoop groups = {cells.groups.size, down * across * place_step,
                           own * channel_step};
  const int64_t cell_row_step = tile.columns.size * cells.cell_step;
  const int64_t row_step = output.width * pixel_step;
  rows.ForEachRun([&](const CellRun& row) {
    columns.ForEachRun([&](const CellRun& column) {
      CopyInBestOrder(cells.first + row.cell * cell_row_step +
                          column.cell * cells.cell_step +
                          (row.place * across + column.place) * place_step,
                      y + row.output * row_step + column.output * pixel_step,
                      {{channels,
                        groups,
                        {column.places, place_step, pixel_step},
                        {column.cells, cells.cell_step, across * pixel_step},
                        {row.places, across * place_step, row_step},
                        {row.cells, cell_row_step, down * row_step}}});
    });
  });
  return {tile.image,
          {rows.first, rows.end - rows.first},
          {columns.first, columns.end - columns.first}};
}

}  // namespace jitkern::internal
