// A convolution over planes, with pixels along the lanes. It serves where the
// channels are too few to fill them, or where the sums are too short to repay
// two changes of layout.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "jit/conv/geometry.h"
#include "ops/conv/algorithm.h"
#include "ops/conv/planes.h"

namespace jitkern::internal {
namespace {

// Roughly how many taps of a window are not padding.
double MeanTaps(const ImageAxis& axis) {
  const IndexRange first = axis.UsedTaps({0, 1});
  const IndexRange middle = axis.UsedTaps({axis.outputs / 2, 1});
  return static_cast<double>(first.size + middle.size) / 2;
}

// The cells of a transposed convolution wait in L1 to be scattered. A
// projection takes more, since each tile projects its margins too.
int64_t TilePixels(const ConvDesc& desc, int64_t columns, bool projects) {
  if (!desc.transposed) return kPlanePixels;
  const int64_t pixels = std::max<int64_t>(kPlanePixels / columns, 96);
  return projects ? std::min(4 * pixels, kPlanePixels) : pixels;
}

class PlanarConv final : public ConvAlgorithm {
 public:
  PlanarConv(const ConvDesc& desc, bool projects);

  bool IsSmall() const { return limits_.IsSmall(); }
  bool Suits(const ConvCall& call) const override;
  size_t TaskFloats() const override;
  Sheets SheetsOf(const ConvCall& call) const override {
    return {call.args.batch * call.desc.groups};
  }
  void Run(const ConvCall& call, const ImageRegion& region,
           float* scratch) const override;

 private:
  void CopyInputs(const ConvCall& call, const PlaneTiles& tiles,
                  const PlaneTile& tile, int64_t image) const;
  int64_t ListTaps(const ConvCall& call, const PlaneTiles& tiles,
                   const Phase& phase, PlaneTap* to) const;
  void Multiply(const ConvPanels& packed, int64_t group, const int64_t* depths,
                PlaneWindows windows) const;

  void ListProjection(const ConvCall& call, const PlaneTiles& tiles,
                      PlaneTap* to) const;
  void Project(const ConvCall& call, const PlaneTiles& tiles,
               const PlaneTile& tile, int64_t image,
               const PlaneTap* taps) const;
  void AddPlanes(const ConvPanels& packed, int64_t group,
                 PlaneWindows windows) const;

  bool projects_;
  int64_t columns_;  // of a group of the ordinary convolution
  int64_t depth_;    // of all phases together, and of a projection
  bool is_depthwise_;
  PlaneLimits limits_;
  int64_t cell_floats_;
};

PlanarConv::PlanarConv(const ConvDesc& desc, bool projects)
    : projects_(projects),
      columns_(Ordinary(desc).out_channels / desc.groups),
      depth_(projects ? ProjectedPlanes(desc) + desc.channels / desc.groups
                      : Depth(desc)),
      is_depthwise_(IsDepthwise(desc)),
      limits_(Ordinary(desc),
              projects ? ProjectedPlanes(desc) : desc.channels / desc.groups,
              TilePixels(desc, columns_, projects)),
      cell_floats_(desc.transposed ? limits_.pixels * columns_ : 0) {}

// In taps for each output.
bool PlanarConv::Suits(const ConvCall& call) const {
  if (projects_) {
    // It loads whole vectors from x, at offsets that a PlaneTap must hold.
    return call.across.size >= kPlaneLanes &&
           call.down.size * call.across.size <= INT32_MAX / call.desc.channels;
  }
  const double pixels = LaneUse(call.across.outputs);
  const bool has_planes = IsPlanar(call.desc.input_layout, call.desc.channels);
  const int64_t own = call.desc.out_channels / call.desc.groups;
  const double depth =
      static_cast<double>(depth_ * own) / static_cast<double>(columns_);
  if (is_depthwise_) {
    if (!has_planes) return false;
    // Generated code shares its loads among neighbouring windows, and the other
    // skips the padding.
    const double taps = depth_ <= kMaxWindowTaps
                            ? depth / 2
                            : 2 * MeanTaps(call.down) * MeanTaps(call.across);
    return (depth + LayoutCost(call.desc) / 2) / pixels <=
           (taps + LayoutCost(call.desc)) / LaneUse(call.desc.channels);
  }
  constexpr double kUnalignedCost = 1.2;
  const double inputs =
      static_cast<double>(limits_.channels * call.down.window.stride *
                          call.across.window.stride) /
      static_cast<double>(columns_);
  const double layout = (inputs + 2) * kTransposeCost;
  const double planes =
      (kUnalignedCost * depth + inputs * kTransposeCost / 2) / pixels;
  const double channels =
      depth / LaneUse(columns_ / std::ssize(call.packed.phases));
  return has_planes ? planes <= channels + layout : planes + layout <= channels;
}

// The inputs, the taps, each phase's depth, and the cells. A tap or a depth
// takes two floats.
size_t PlanarConv::TaskFloats() const {
  return limits_.ScratchFloats() + 2 * (depth_ + columns_) + cell_floats_;
}

void PlanarConv::Run(const ConvCall& call, const ImageRegion& region,
                     float* scratch) const {
  const ConvDesc& desc = call.desc;
  PlaneTiles tiles(limits_, call.down, call.across);
  auto* taps = reinterpret_cast<PlaneTap*>(scratch + limits_.ScratchFloats());
  auto* depths = reinterpret_cast<int64_t*>(taps + depth_);
  auto* cells = reinterpret_cast<float*>(depths + columns_);
  if (projects_) {
    ListProjection(call, tiles, taps);
  } else {
    PlaneTap* next = taps;
    for (size_t i = 0; i < call.packed.phases.size(); ++i) {
      depths[i] = ListTaps(call, tiles, call.packed.phases[i], next);
      next += depths[i];
    }
  }
  const int64_t own = desc.out_channels / desc.groups;
  const int64_t width = call.output.width;
  const int64_t plane = call.output.height * width;
  // A tile is laid out once, for all the sheets.
  tiles.ForEachTile({{0, 1}, region.rows, region.columns}, [&](ImageTile tile) {
    PlaneTile inputs = tiles.Start(tile, 0, scratch);
    PlaneWindows& windows = inputs.windows;
    windows.taps = taps;
    if (call.bounds != nullptr) windows.bounds = *call.bounds;
    windows.y_steps = desc.transposed
                          ? PlaneSteps{tile.pixels(), tile.columns.size}
                          : PlaneSteps{plane, width};
    float* y = call.args.y + tile.rows.start * width + tile.columns.start;
    for (int64_t i = region.sheets.start; i < End(region.sheets); ++i) {
      const int64_t group = i % desc.groups;
      tile.image = i / desc.groups;
      windows.y = desc.transposed ? cells : y + i * own * plane;
      if (projects_) {
        Project(call, tiles, inputs, i, taps + limits_.channels);
        AddPlanes(call.packed, group, windows);
      } else {
        CopyInputs(call, tiles, inputs, i);
        Multiply(call.packed, group, depths, windows);
      }
      const ImageTile done =
          desc.transposed
              ? ScatterCells(desc, tile, {cells, {group, 1}, 1, tile.pixels()},
                             call.output, call.args.y)
              : tile;
      call.Finish(done, {group * own, own});
    }
  });
}

// `image` counts each group as one.
void PlanarConv::CopyInputs(const ConvCall& call, const PlaneTiles& tiles,
                            const PlaneTile& tile, int64_t image) const {
  const int64_t width = call.across.size;
  const int64_t plane = call.down.size * width;
  const int64_t pixel = tile.rows.start * width + tile.columns.start;
  const int64_t all = call.desc.channels;
  if (IsPlanar(call.desc.input_layout, all)) {
    return tiles.Copy(tile,
                      call.args.x + image * limits_.channels * plane + pixel,
                      {plane, width});
  }
  const auto [batch, group] = std::div(image, call.desc.groups);
  tiles.CopyPixels(
      tile,
      call.args.x + (batch * plane + pixel) * all + group * limits_.channels,
      all);
}

// Leaves out taps that are always padding, and returns how many are left. Each
// channel's are together, since they read the same lines.
int64_t PlanarConv::ListTaps(const ConvCall& call, const PlaneTiles& tiles,
                             const Phase& phase, PlaneTap* to) const {
  const IndexRange rows = call.down.UsedTaps({0, call.down.outputs});
  const IndexRange columns = call.across.UsedTaps({0, call.across.outputs});
  const auto has = [](IndexRange range, int64_t i) {
    return i >= range.start && i < End(range);
  };
  const int64_t tap_step =
      is_depthwise_ ? call.desc.channels : limits_.channels * kPanelWidth;
  int64_t count = 0;
  for (int64_t i = 0; i < std::ssize(phase.taps); ++i) {
    const auto [row, column] = std::div(phase.taps[i], call.across.window.size);
    if (!has(rows, row) || !has(columns, column)) continue;
    to[count++] = {tiles.Locate(row, column),
                   static_cast<int32_t>(i * tap_step)};
  }
  for (int32_t channel = 1; channel < limits_.channels; ++channel) {
    for (int64_t i = 0; i < count; ++i) {
      to[channel * count + i] = {to[i].input + channel * tiles.channel_step(),
                                 to[i].weight + channel * kPanelWidth};
    }
  }
  return count * limits_.channels;
}

// `windows` has the first phase's taps, and the first column's y.
void PlanarConv::Multiply(const ConvPanels& packed, int64_t group,
                          const int64_t* depths, PlaneWindows windows) const {
  const auto run = PrecompiledTier().planes->run;
  if (is_depthwise_) {
    windows.depth = depths[0];
    windows.weights = &packed.floats[group];
    windows.bias = windows.weights + depth_ * packed.desc.channels;
    return run(windows);
  }
  windows.bias = &packed.floats[group * columns_];
  for (size_t phase = 0; phase < packed.phases.size(); ++phase) {
    const Panels& panels = packed.Of(group, phase);
    windows.depth = depths[phase];
    for (int64_t column = 0; column < panels.n; column += kPanelWidth) {
      windows.channels = std::min<int64_t>(kPanelWidth, panels.n - column);
      windows.weights = reinterpret_cast<const float*>(panels.PanelOf(column));
      run(windows);
      windows.bias += windows.channels;
      windows.y += windows.channels * windows.y_steps.channel;
    }
    windows.taps += windows.depth;
  }
}

// One tap for each projected plane, and then one for each channel of x.
void PlanarConv::ListProjection(const ConvCall& call, const PlaneTiles& tiles,
                                PlaneTap* to) const {
  int32_t start = 0;
  for (const Phase& phase : call.packed.phases) {
    for (int64_t i = 0; i < phase.columns.size; ++i) {
      for (const int64_t tap : phase.taps) {
        const auto [row, column] = std::div(tap, call.across.window.size);
        *to++ = {start + tiles.Locate(row, column)};
        start += tiles.channel_step();
      }
    }
  }
  for (int64_t i = 0; i < call.desc.channels / call.desc.groups; ++i) {
    *to++ = {static_cast<int32_t>(i * call.down.size * call.across.size),
             static_cast<int32_t>(i * limits_.channels)};
  }
}

void PlanarConv::Project(const ConvCall& call, const PlaneTiles& tiles,
                         const PlaneTile& tile, int64_t image,
                         const PlaneTap* taps) const {
  static constexpr std::array<float, kMaxProjectedPlanes> kNoBias = {};
  if (tile.rows.size == 0 || tile.columns.size == 0) return;
  const int64_t inputs = call.desc.channels / call.desc.groups;
  const int64_t width = call.across.size;
  const int64_t group = image % call.desc.groups;
  PlaneWindows windows = {
      .x = call.args.x +
           (image * inputs * call.down.size + tile.rows.start) * width +
           tile.columns.start,
      .row_step = width,
      .taps = taps,
      .depth = inputs,
      .rows = tile.rows.size,
      .columns = tile.columns.size,
      .y = tile.first_row + (tile.columns.start - tile.left),
      .y_steps = tiles.steps(),
      .channels = limits_.channels,
      .weights = &call.packed.projection[group * inputs * limits_.channels],
      .bias = kNoBias.data()};
  const auto run = PrecompiledTier().planes->run;
  if (tile.columns.size >= kPlaneLanes) return run(windows);
  // The loads of a short row could pass the end of x, so they move back.
  const int64_t back =
      std::max<int64_t>(tile.columns.start + kPlaneLanes - width, 0);
  std::array<float, kMaxProjectedPlanes * kPlaneLanes> sums;
  windows.x -= back;
  windows.rows = 1;
  windows.columns = kPlaneLanes;
  windows.y = sums.data();
  windows.y_steps = {kPlaneLanes, 0};
  PlaneTile row = tile;
  row.rows.size = 1;
  for (int64_t i = 0; i < tile.rows.size; ++i) {
    run(windows);
    tiles.Copy(row, &sums[back], windows.y_steps);
    windows.x += width;
    row.first_row += tiles.steps().row;
  }
}

// As Multiply, but each column has taps of its own, whose weights are 1.
void PlanarConv::AddPlanes(const ConvPanels& packed, int64_t group,
                           PlaneWindows windows) const {
  static constexpr float kOne = 1;
  windows.weights = &kOne;
  windows.bias = &packed.floats[group * columns_];
  for (const Phase& phase : packed.phases) {
    windows.depth = std::ssize(phase.taps);
    for (int64_t i = 0; i < phase.columns.size; ++i) {
      PrecompiledTier().planes->run(windows);
      windows.taps += windows.depth;
      ++windows.bias;
      windows.y += windows.y_steps.channel;
    }
  }
}

}  // namespace

bool KeepsPlanes(const ConvDesc& desc) {
  constexpr int64_t kShortSum = 64;
  const bool is_signal = desc.height.size == 1;
  return desc.out_channels / desc.groups < kPlaneLanes ||
         (is_signal && !desc.transposed && Depth(desc) <= kShortSum);
}

std::unique_ptr<ConvAlgorithm> MakePlanar(const ConvDesc& desc) {
  // Cells are scattered to either layout, and windows without a stride can be
  // transposed from NHWC.
  if (desc.transposed ? PrecompiledTier().planes == nullptr
                      : !HasPlanes(desc, desc.out_channels))
    return nullptr;
  auto conv = std::make_unique<PlanarConv>(desc, false);
  return conv->IsSmall() ? std::move(conv) : nullptr;
}

std::unique_ptr<ConvAlgorithm> MakeProjecting(const ConvDesc& desc) {
  if (ProjectedPlanes(desc) == 0 || desc.input_layout != ImageLayout::kNCHW ||
      !MakePlanar(desc))
    return nullptr;
  return std::make_unique<PlanarConv>(desc, true);
}

}  // namespace jitkern::internal
