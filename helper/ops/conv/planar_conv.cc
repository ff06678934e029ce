#include "helper/ops/conv/planar_conv.h"

#include <algorithm>

namespace jitkern::internal {
namespace {

int64_t Depth(const ConvDesc& desc) {
  return desc.height.size * desc.width.size * (desc.channels / desc.groups);
}

// The cells of a transposed convolution wait in L1 to be scattered.
int64_t TilePixels(const ConvDesc& desc, int64_t columns) {
  constexpr int64_t kFloats = 4096;
  return desc.transposed ? std::max<int64_t>(kFloats / columns, 96) : kFloats;
}

}  // namespace

bool KeepsPlanes(const ConvDesc& desc) {
  constexpr int64_t kShortSum = 64;
  const bool is_signal = desc.height.size == 1;
  return desc.out_channels / desc.groups < kPlaneLanes ||
         (is_signal && !desc.transposed && Depth(desc) <= kShortSum);
}

std::optional<PlanarConv> PlanarConv::For(const ConvDesc& desc) {
  if (FindPlaneKernels() == nullptr ||
      !IsPlanar(desc.input_layout, desc.channels) ||
      !IsPlanar(desc.output_layout, desc.out_channels)) {
    return std::nullopt;
  }
  const PlanarConv conv(desc);
  return conv.limits_.IsSmall() ? std::optional(conv) : std::nullopt;
}

PlanarConv::PlanarConv(const ConvDesc& desc)
    : columns_(Ordinary(desc).out_channels / desc.groups),
      depth_(Depth(desc)),
      is_depthwise_(IsDepthwise(desc)),
      limits_(Ordinary(desc), desc.channels / desc.groups,
              TilePixels(desc, columns_)),
      cell_floats_(desc.transposed ? limits_.pixels * columns_ : 0) {}

bool PlanarConv::Suits(const ConvCall& call) const {
  const double pixels = LaneUse(call.across.outputs);
  if (is_depthwise_) return 1.5 * pixels >= LaneUse(call.desc.channels);
  // In multiply-adds for each output. Unaligned loads make those of planes
  // dearer, and the other way has to change the layout.
  constexpr double kUnalignedCost = 1.2;
  constexpr double kLayoutCost = 16;
  const auto depth = static_cast<double>(depth_);
  return kUnalignedCost * depth / pixels <=
         depth / LaneUse(columns_) + kLayoutCost;
}

// The inputs, the offsets of the taps, which take two floats each, and the
// cells.
size_t PlanarConv::TaskFloats() const {
  return limits_.ScratchFloats() + 2 * depth_ + cell_floats_;
}

void PlanarConv::Run(const ConvCall& call, int task, int tasks,
                     float* scratch) const {
  const ConvDesc& desc = call.desc;
  const PlaneTiles tiles(limits_, call.down, call.across,
                         call.args.batch * desc.groups, tasks);
  auto* taps = reinterpret_cast<int64_t*>(scratch + limits_.ScratchFloats());
  int64_t* end = taps;
  for (const Phase& phase : call.packed.phases) {
    for (const int64_t tap : phase.taps) end = tiles.Locate(tap, end);
  }
  float* cells = scratch + limits_.ScratchFloats() + 2 * depth_;
  const int64_t own = desc.out_channels / desc.groups;
  const int64_t width = call.output.width;
  const int64_t plane = call.output.height * width;
  const auto convolve = [&](ImageTile tile, PlaneWindows windows) {
    windows.taps = taps;
    if (call.bounds != nullptr) windows.bounds = *call.bounds;
    if (desc.transposed) {
      windows.y = cells;
      windows.y_steps = {tile.pixels(), tile.columns.size};
    } else {
      windows.y = call.args.y + tile.image * own * plane +
                  tile.rows.start * width + tile.columns.start;
      windows.y_steps = {plane, width};
    }
    const int64_t group = tile.image % desc.groups;
    tile.image /= desc.groups;
    Multiply(call, group, windows);
    if (desc.transposed) {
      tile = ScatterCells(desc, tile, {cells, {group, 1}, 1, tile.pixels()},
                          call.output, call.args.y);
    }
    call.Finish(tile, {group * own, own});
  };
  tiles.ForEach(task, call.args.x, 0, scratch, convolve);
}

// `windows` has the first phase's taps, and the first column's y.
void PlanarConv::Multiply(const ConvCall& call, int64_t group,
                          PlaneWindows windows) const {
  const auto run = FindPlaneKernels()->run;
  const ConvPanels& packed = call.packed;
  if (is_depthwise_) {
    windows.depth = depth_;
    windows.weights = &packed.floats[group];
    windows.weight_step = call.desc.channels;
    windows.bias = windows.weights + depth_ * windows.weight_step;
    return run(windows);
  }
  windows.weight_step = kPanelWidth;
  windows.bias = &packed.floats[group * columns_];
  for (size_t phase = 0; phase < packed.phases.size(); ++phase) {
    const Panels& panels = packed.Of(group, phase);
    windows.depth = panels.k;
    for (int64_t column = 0; column < panels.n; column += kPanelWidth) {
      windows.channels = std::min<int64_t>(kPanelWidth, panels.n - column);
      windows.weights = reinterpret_cast<const float*>(panels.PanelOf(column));
      run(windows);
      windows.bias += windows.channels;
      windows.y += windows.channels * windows.y_steps.channel;
    }
    windows.taps += panels.k;
  }
}

}  // namespace jitkern::internal
