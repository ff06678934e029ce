#include "ops/conv/planes.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "jit/conv/geometry.h"
#include "ops/copy.h"

namespace jitkern::internal {
namespace {

// What the kernel for many channels takes at a time.
constexpr int64_t kBlockPixels = 3 * int64_t{kPlaneLanes};

int64_t StrandCount(const Window& window) {
  return std::min(window.stride, Reach(window));
}

// What a strand holds beside one float for each window.
int64_t Overhang(const Window& window) {
  return (Reach(window) - 1) / window.stride;
}

int64_t StrandFloats(const Window& window, int64_t outputs) {
  return RoundUp<int64_t>(outputs + Overhang(window), kPlaneLanes);
}

int64_t ChannelFloats(const Window& down, const Window& across,
                      ImageSize tile) {
  const int64_t strands = InputSpan(down, tile.height) * StrandCount(across);
  return SpreadFloats(strands * StrandFloats(across, tile.width));
}

int64_t TilePixels(const PlaneLimits& limits, const ImageAxis& down,
                   const ImageAxis& across) {
  // The floats of one strand of each row, less what rounding may add.
  const int64_t room = (limits.input_floats / limits.channels - kPlaneLanes) /
                       StrandCount(across.window);
  const int64_t rows = room / StrandFloats(across.window, across.outputs);
  const int64_t spare_rows = rows - Reach(down.window);
  if (spare_rows >= 0) {
    return std::min((spare_rows / down.window.stride + 1) * across.outputs,
                    limits.pixels);
  }
  const int64_t columns =
      room / Reach(down.window) / kPlaneLanes * kPlaneLanes -
      Overhang(across.window);
  return std::min(columns / kBlockPixels * kBlockPixels, limits.pixels);
}

}  // namespace

bool HasPlanes(const WindowDesc& desc, int64_t out_channels) {
  return PrecompiledTier().planes != nullptr &&
         IsPlanar(desc.input_layout, desc.channels) &&
         IsPlanar(desc.output_layout, out_channels);
}

double LayoutCost(const WindowDesc& desc) {
  return kTransposeCost *
         static_cast<double>(desc.height.stride * desc.width.stride + 1);
}

double LaneUse(int64_t count) {
  return static_cast<double>(count) /
         static_cast<double>(
             RoundUp<int64_t>(count, PrecompiledTier().planes->lanes));
}

// A copy takes half of L1, unless that would be mostly the margins of windows.
PlaneLimits::PlaneLimits(const WindowDesc& desc, int64_t channels,
                         int64_t pixels)
    : channels(channels), pixels(pixels) {
  const Caches& caches = GetRuntime().target.caches;
  const auto floats = [&](ImageSize tile) {
    return channels *
           (ChannelFloats(desc.height, desc.width, tile) + kPlaneLanes);
  };
  const int64_t roomy = floats({Reach(desc.height), 256});
  input_floats = std::max({caches.l1 / 2 / kFloatBytes,
                           std::min(roomy, caches.l2 / 4 / kFloatBytes),
                           floats({1, kBlockPixels})});
  input_floats = RoundUp<int64_t>(input_floats, kPlaneLanes);
}

bool PlaneLimits::IsSmall() const {
  return input_floats * kFloatBytes <= GetRuntime().target.caches.l2;
}

PlaneTiles::PlaneTiles(const PlaneLimits& limits, const ImageAxis& down,
                       const ImageAxis& across)
    : TileGrid({down.outputs, across.outputs},
               TilePixels(limits, down, across)),
      kernels_(*PrecompiledTier().planes),
      down_(down),
      across_(across),
      channels_(limits.channels),
      strand_step_(StrandFloats(across.window, largest().width)),
      steps_{ChannelFloats(down.window, across.window, largest()),
             StrandCount(across.window) * strand_step_} {}

int32_t PlaneTiles::Locate(int64_t row, int64_t column) const {
  const auto [place, strand] =
      std::div(column * across_.window.dilation, across_.window.stride);
  return static_cast<int32_t>(row * down_.window.dilation * steps_.row +
                              strand * strand_step_ + place);
}

PlaneTile PlaneTiles::Start(const ImageTile& tile, float padding,
                            float* scratch) {
  // Lanes past a short row are computed too, and a subnormal there is slow.
  const bool has_margins =
      !across_.IsInside(tile.columns) || tile.columns.size < kPlaneLanes;
  const bool has_moved =
      std::exchange(last_column_, tile.columns.start) != tile.columns.start;
  if (!down_.IsInside(tile.rows) || (has_margins && has_moved)) {
    std::fill_n(scratch, channels_ * steps_.channel + kPlaneLanes, padding);
  }
  const IndexRange rows = down_.Inputs(tile.rows);
  return {rows,
          across_.Inputs(tile.columns),
          across_.FirstInput(tile.columns),
          scratch + (rows.start - down_.FirstInput(tile.rows)) * steps_.row,
          {.x = scratch,
           .row_step = down_.window.stride * steps_.row,
           .rows = tile.rows.size,
           .columns = tile.columns.size}};
}

void PlaneTiles::Copy(const PlaneTile& tile, const float* from,
                      PlaneSteps steps) const {
  const int64_t stride = across_.window.stride;
  const int64_t strands = StrandCount(across_.window);
  // Of the first column that exists, and then of each next one.
  auto [place, strand] = std::div(tile.columns.start - tile.left, stride);
  const auto [whole, rest] = std::div(tile.columns.size, stride);
  for (int64_t i = 0; i < std::min(stride, tile.columns.size); ++i) {
    if (strand < strands) {
      kernels_.copy({.from = from + i,
                     .to = tile.first_row + strand * strand_step_ + place,
                     .from_steps = steps,
                     .to_steps = steps_,
                     .channels = channels_,
                     .rows = tile.rows.size,
                     .columns = i < rest ? whole + 1 : whole,
                     .stride = stride});
    }
    if (++strand < stride) continue;
    strand = 0;
    ++place;
  }
}

void PlaneTiles::CopyPixels(const PlaneTile& tile, const float* from,
                            int64_t pixel_step) const {
  for (int64_t row = 0; row < tile.rows.size; ++row) {
    Transpose(
        from + row * across_.size * pixel_step, pixel_step, tile.columns.size,
        channels_,
        tile.first_row + row * steps_.row + (tile.columns.start - tile.left),
        steps_.channel);
  }
}

}  // namespace jitkern::internal
