#include "helper/ops/conv/planar_conv.h"

#include <algorithm>

#include "jit/conv/geometry.h"

namespace jitkern::internal {
namespace {

// Roughly how many taps of a window are not padding.
double MeanTaps(const ImageAxis& axis) {
  return static_cast<double>(axis.UsedTaps({0, 1}).size +
                             axis.UsedTaps({axis.outputs / 2, 1}).size) /
         2;
}

// The cells of a transposed convolution wait in L1 to be scattered.
int64_t TilePixels(const ConvDesc& desc, int64_t columns) {
  return desc.transposed ? std::max<int64_t>(kPlanePixels / columns, 96)
                         : kPlanePixels;
}

}  // namespace

bool KeepsPlanes(const ConvDesc& desc) {
  constexpr int64_t kShortSum = 64;
  const bool is_signal = desc.height.size == 1;
  return desc.out_channels / desc.groups < kPlaneLanes ||
         (is_signal && !desc.transposed && Depth(desc) <= kShortSum);
}

std::optional<PlanarConv> PlanarConv::For(const ConvDesc& desc) {
  if (!HasPlanes(desc, desc.out_channels)) return std::nullopt;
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

// In taps for each output.
bool PlanarConv::Suits(const ConvCall& call) const {
  const double pixels = LaneUse(call.across.outputs);
  const auto depth = static_cast<double>(depth_);
  if (is_depthwise_) {
    // Generated code shares its loads among neighbouring windows, and the other
    // skips the padding.
    const double taps = depth_ <= kMaxWindowTaps
                            ? depth / 2
                            : 2 * MeanTaps(call.down) * MeanTaps(call.across);
    return (depth + LayoutCost(call.desc) / 2) / pixels <=
           (taps + LayoutCost(call.desc)) / LaneUse(call.desc.channels);
  }
  constexpr double kUnalignedCost = 1.2;
  return kUnalignedCost * depth / pixels <=
         depth / LaneUse(columns_) + LayoutCost({});
}

// The inputs, the offsets of the taps, which take two floats each, and the
// cells.
size_t PlanarConv::TaskFloats() const {
  return limits_.ScratchFloats() + 2 * depth_ + cell_floats_;
}

void PlanarConv::Run(const ConvCall& call, int task, int tasks,
                     float* scratch) const {
  const ConvDesc& desc = call.desc;
  PlaneTiles tiles(limits_, call.down, call.across,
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
  const int64_t input_plane = call.down.size * call.across.size;
  tiles.ForEach(task, [&](ImageTile tile, IndexRange images) {
    PlaneTile inputs = tiles.Start(tile, 0, scratch);
    PlaneWindows& windows = inputs.windows;
    windows.taps = taps;
    if (call.bounds != nullptr) windows.bounds = *call.bounds;
    windows.y_steps = desc.transposed
                          ? PlaneSteps{tile.pixels(), tile.columns.size}
                          : PlaneSteps{plane, width};
    const float* x = call.args.x + inputs.rows.start * call.across.size +
                     inputs.columns.start;
    float* y = call.args.y + tile.rows.start * width + tile.columns.start;
    for (int64_t i = images.start; i < images.start + images.size; ++i) {
      tiles.Copy(inputs, x + i * limits_.channels * input_plane,
                 {input_plane, call.across.size});
      const int64_t group = i % desc.groups;
      tile.image = i / desc.groups;
      windows.y = desc.transposed ? cells : y + i * own * plane;
      Multiply(call, group, windows);
      const ImageTile done =
          desc.transposed
              ? ScatterCells(desc, tile, {cells, {group, 1}, 1, tile.pixels()},
                             call.output, call.args.y)
              : tile;
      call.Finish(done, {group * own, own});
    }
  });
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
