#include "ops/conv/planar_pool.h"

#include <algorithm>
#include <cmath>

#include "jit/conv/geometry.h"

namespace jitkern::internal {

std::optional<PlanarPool> PlanarPool::For(WindowOp op,
                                          const PoolingDesc& desc) {
  if (desc.global || !HasPlanes(desc, desc.channels)) return std::nullopt;
  // Most of what is folded would lie between the windows.
  if (desc.width.stride > 4 * Reach(desc.width)) return std::nullopt;
  const PlanarPool pool(op, desc);
  return pool.limits_.IsSmall() ? std::optional(pool) : std::nullopt;
}

PlanarPool::PlanarPool(WindowOp op, const PoolingDesc& desc)
    : op_(op),
      desc_(desc),
      limits_({.width = desc.width}, 1, kPlanePixels),
      folded_floats_(limits_.ScratchFloats() *
                     CeilDiv(desc.width.stride, Reach(desc.width))) {}

// In taps for each output.
bool PlanarPool::Suits(const ImageAxis& down, const ImageAxis& across) const {
  const auto height = static_cast<double>(desc_.height.size);
  const auto width = static_cast<double>(desc_.width.size);
  const auto stride = static_cast<double>(desc_.width.stride);
  // A long stride deals single floats, and a short one permutes vectors.
  const double dealing = 2 * stride * std::min(stride, 8.0);
  constexpr double kVectorCost = 8;
  constexpr double kRowCost = 64;
  const double planes =
      std::min(height, static_cast<double>(down.size)) * stride /
          LaneUse(std::max<int64_t>(across.size, 1)) +
      (dealing + width + kVectorCost) / LaneUse(across.outputs) +
      kRowCost * (1 + std::min(stride, width)) /
          static_cast<double>(across.outputs);
  return planes <=
         (height * width + LayoutCost(desc_)) / LaneUse(desc_.channels);
}

// The strands, the folded rows, two floats for each tap of a row, and the
// counts of rows and of columns.
size_t PlanarPool::TaskFloats() const {
  return limits_.ScratchFloats() + folded_floats_ +
         2 * (desc_.width.size + limits_.pixels);
}

void PlanarPool::Run(const ImageArgs& args, const ImageAxis& down,
                     const ImageAxis& across, const ImageRegion& region,
                     float* scratch) const {
  const int64_t rows = Rows(args, down);
  PlaneTiles tiles(limits_, {{}, AutoPad::kNone, rows, rows}, across);
  float* folded = scratch + limits_.ScratchFloats();
  auto* taps = reinterpret_cast<PlaneTap*>(folded + folded_floats_);
  const int64_t depth = desc_.width.size;
  for (int64_t tap = 0; tap < depth; ++tap) taps[tap] = {tiles.Locate(0, tap)};
  float* row_counts = reinterpret_cast<float*>(taps + depth);
  float* column_counts = row_counts + limits_.pixels;
  tiles.ForEachTile(region, [&](const ImageTile& tile) {
    const PlaneTile inputs =
        tiles.Start(tile, op_ == WindowOp::kMax ? -INFINITY : 0, scratch);
    if (down.window.size == 1 && down.window.stride == 1) {
      tiles.Copy(inputs,
                 args.x + tile.rows.start * across.size + inputs.columns.start,
                 {0, across.size});
      std::fill_n(row_counts, tile.rows.size, 1.0F);
    } else {
      Fold(args.x, down, across.size, inputs, folded, row_counts);
      tiles.Copy(inputs, folded, {0, FoldedFloats(inputs.columns.size)});
    }
    if (op_ == WindowOp::kAverage) {
      std::fill_n(column_counts, kPlaneLanes, 1.0F);
      across.WriteCounts(tile.columns, desc_.count_include_pad, column_counts);
    }
    PlaneWindows windows = inputs.windows;
    windows.op = op_;
    windows.taps = taps;
    windows.depth = depth;
    windows.y = args.y + tile.rows.start * across.outputs + tile.columns.start;
    windows.y_steps.row = across.outputs;
    windows.row_counts = row_counts;
    windows.column_counts = column_counts;
    PrecompiledTier().planes->run(windows);
  });
}

void PlanarPool::Fold(const float* x, const ImageAxis& down, int64_t width,
                      const PlaneTile& tile, float* to, float* counts) const {
  const auto fold = PrecompiledTier().planes->fold;
  x += tile.rows.start / down.outputs * down.size * width + tile.columns.start;
  IndexRange rows = {tile.rows.start % down.outputs, 0};
  for (int64_t done = 0; done < tile.rows.size; done += rows.size) {
    rows.size = std::min(down.outputs - rows.start, tile.rows.size - done);
    fold({.op = op_,
          .from = x,
          .to = to + done * FoldedFloats(tile.columns.size),
          .image = {down.size, width},
          .window = down.window,
          .top = down.FirstInput(rows),
          .rows = rows.size,
          .columns = tile.columns.size});
    if (op_ == WindowOp::kAverage)
      down.WriteCounts(rows, desc_.count_include_pad, counts + done);
    rows.start = 0;
    x += down.size * width;
  }
}

}  // namespace jitkern::internal
