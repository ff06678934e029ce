#include "ops/conv/channelwise.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "gen/generate.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/tier.h"
#include "jit/base/text.h"
#include "jit/gemm/packed_layout.h"

namespace jitkern::internal {
namespace {

constexpr int64_t kMaxOffset = 1 << 22;
// So few pixels take less time one by one than a group does.
constexpr int64_t kMaxSingles = 2;

// Planes can be taken as more images of fewer channels. A tile then has more
// rows, and fewer of those are margins.
WindowDesc BlockOf(WindowDesc desc) {
  if (desc.input_layout != ImageLayout::kNCHW ||
      desc.output_layout != ImageLayout::kNCHW) {
    return desc;
  }
  constexpr int64_t kStep = 16;
  const bool is_tall = desc.height.size > 3;
  for (int64_t block = is_tall ? 64 : 128; block >= (is_tall ? 1 : 2) * kStep;
       block -= kStep) {
    if (desc.channels % block != 0) continue;
    desc.channels = block;
    break;
  }
  return desc;
}

}  // namespace

Channelwise::Channelwise(WindowOp op, const WindowDesc& desc, Bounds bounds)
    : block_(BlockOf(desc)),
      blocks_(desc.channels / block_.channels),
      limits_(block_, block_.channels),
      shape_{op,
             block_.channels,
             desc.height.size,
             desc.width.size,
             desc.width.stride * block_.channels,
             desc.width.dilation * block_.channels,
             desc.channels,
             bounds},
      padding_(block_.channels, op == WindowOp::kMax ? -INFINITY : 0) {
  if (shape_.height * shape_.width > kMaxWindowTaps ||
      kWindowGroup * shape_.pixel_step + kMaxWindowTaps * shape_.tap_step >
          kMaxOffset) {
    return;
  }
  single_ = Load(1, /*at_edge=*/true);
  if (single_.code != nullptr) edge_ = Load(kWindowGroup, /*at_edge=*/true);
  if (edge_.code != nullptr) inside_ = Load(kWindowGroup, /*at_edge=*/false);
}

Channelwise::Kernel Channelwise::Load(int group, bool at_edge) const {
  return {group, TapOffsets(shape_, group),
          LoadOwned(Concat("Window_", shape_.height, "x", shape_.width, "x",
                           shape_.channels, at_edge ? "_edge_" : "_", group),
                    [&](const Target& target) {
                      return gen::GenerateChannelwise(target, shape_, group,
                                                      at_edge);
                    })};
}

// The inputs, a count for each pixel, and the outputs if they are transposed.
size_t Channelwise::TaskFloats() const {
  const bool transposes = block_.output_layout == ImageLayout::kNCHW;
  return RoundUp<int64_t>(limits_.input_floats, kPanelWidth) +
         limits_.pixels * (transposes ? block_.channels + 1 : 1);
}

void Channelwise::Run(const Call& call, const ImageRegion& region,
                      float* scratch) const {
  const ImageTiles tiles(block_, limits_, call.args, call.down, call.across);
  tiles.ForEachTile(region, [&](const ImageTile& tile) {
    RunTile(call, tiles, tile, scratch);
  });
}

void Channelwise::RunTile(const Call& call, const ImageTiles& tiles,
                          const ImageTile& tile, float* scratch) const {
  const TileInputs inputs = tiles.Unpadded(tile, padding_[0], scratch);
  scratch += RoundUp<int64_t>(limits_.input_floats, kPanelWidth);
  const int64_t channels = block_.channels;
  const int64_t first_channel = tile.image % blocks_ * channels;
  const auto finish = [&](IndexRange rows) {
    if (call.output == nullptr) return;
    call.output->Finish({tile.image / blocks_, rows, tile.columns},
                        {first_channel, channels});
  };
  const bool transposes = block_.output_layout == ImageLayout::kNCHW;
  float* counts = transposes ? scratch + limits_.pixels * channels : scratch;
  WindowRow row = {
      .pixels = tile.columns.size,
      .weights =
          call.weights != nullptr ? call.weights + first_channel : nullptr,
      .counts = counts,
      .y = transposes ? scratch
                      : call.args.y + tiles.FirstPixel(tile) * channels};
  float last_height = 0;
  for (int64_t i = 0; i < tile.rows.size; ++i) {
    const IndexRange own = {tile.rows.start + i, 1};
    float height = 0;
    if (shape_.op == WindowOp::kAverage)
      call.down.WriteCounts(own, call.counts_padding, &height);
    if (std::exchange(last_height, height) != height) {
      call.across.WriteCounts(tile.columns, call.counts_padding, counts);
      for (int64_t j = 0; j < row.pixels; ++j) counts[j] *= height;
    }
    if (inside_.code != nullptr) {
      RunGenerated(inputs, i, row);
    } else {
      RunPrecompiled(call, tile, inputs, i, row);
    }
    row.y += row.pixels * channels;
    if (!transposes) finish(own);
  }
  if (!transposes) return;
  tiles.WritePlanes(tile, scratch, channels);
  finish(tile.rows);
}

// It skips the padding, which may be most of a large window.
void Channelwise::RunPrecompiled(const Call& call, const ImageTile& tile,
                                 const TileInputs& inputs, int64_t index,
                                 WindowRow row) const {
  const IndexRange down = call.down.UsedTaps({tile.rows.start + index, 1});
  row.down = {down.start, End(down)};
  row.row_step = inputs.down.tap;
  const int64_t start = inputs.top + index * inputs.down.output +
                        down.start * inputs.down.tap + inputs.left;
  for (int64_t pixel = 0; pixel < tile.columns.size; pixel += row.pixels) {
    const int64_t column = tile.columns.start + pixel;
    row.pixels = 1;
    while (pixel + row.pixels < tile.columns.size &&
           call.across.IsInside({column, row.pixels + 1})) {
      ++row.pixels;
    }
    const IndexRange across = call.across.UsedTaps({column, 1});
    row.across = {across.start, End(across)};
    const int64_t first =
        start + pixel * shape_.pixel_step + across.start * shape_.tap_step;
    row.x = down.size > 0 && across.size > 0 ? inputs.first + first
                                             : padding_.data();
    PrecompiledTier().windows(shape_, row);
    row.counts += row.pixels;
    row.y += row.pixels * shape_.channels;
  }
}

void Channelwise::RunGenerated(const TileInputs& inputs, int64_t index,
                               WindowRow row) const {
  const int64_t top = inputs.top + index * inputs.down.output;
  const bool has_all_rows =
      top >= 0 && top + (shape_.height - 1) * inputs.down.tap < inputs.bottom;
  WindowGroups groups;
  groups.weights = row.weights;
  for (int64_t pixel = 0; pixel < row.pixels;) {
    const bool is_single = row.pixels - pixel <= kMaxSingles;
    const Kernel& edge = is_single ? single_ : edge_;
    // The last group moves back to end with the row. If it then starts before
    // the row, the first pixel's result overwrites those of the others there.
    pixel = std::min(pixel, row.pixels - edge.group);
    const int64_t left = inputs.left + pixel * shape_.pixel_step;
    const bool is_inside = !is_single && has_all_rows && pixel >= 0 &&
                           left >= 0 &&
                           left + edge.offsets.back() < inputs.right;
    groups.count =
        is_inside ? std::min((row.pixels - pixel) / kWindowGroup,
                             (inputs.right - 1 - left - edge.offsets.back()) /
                                     (kWindowGroup * shape_.pixel_step) +
                                 1)
                  : 1;
    if (row.counts != nullptr) groups.counts = row.counts + pixel;
    for (int i = 0; i < edge.group; ++i)
      groups.y[i] = row.y + std::max<int64_t>(pixel + i, 0) * shape_.channels;
    const float** x = groups.x;
    for (int64_t i = 0; i < shape_.height; ++i) {
      const int64_t start = top + i * inputs.down.tap;
      const uint64_t end =
          start >= 0 && start < inputs.bottom ? inputs.right : 0;
      for (const int64_t offset :
           std::span(edge.offsets).first(is_inside ? 1 : edge.offsets.size())) {
        const uint64_t column =
            left + offset;  // a negative one is past the end
        *x++ = column < end ? inputs.first + start + column : padding_.data();
      }
    }
    CallCode((is_inside ? inside_ : edge).code.get(), &groups);
    pixel += groups.count * edge.group;
  }
}

}  // namespace jitkern::internal
