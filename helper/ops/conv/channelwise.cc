#include "helper/ops/conv/channelwise.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "gen/conv/kernels.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/tier.h"
#include "jit/base/text.h"
#include "more/conv/channelwise.h"
#include "refer/conv/channelwise.h"

namespace jitkern::internal {
namespace {

constexpr int64_t kMaxOffset = 1 << 22;
// So few pixels take less time one by one than a group does.
constexpr int64_t kMaxSingles = 2;

void Call(const std::shared_ptr<const void>& code, const WindowGroups& groups) {
  reinterpret_cast<void (*)(const WindowGroups*)>(
      const_cast<void*>(code.get()))(&groups);
}

}  // namespace

Channelwise::Channelwise(WindowOp op, const WindowDesc& desc, Bounds bounds)
    : shape_{op,
             desc.channels,
             desc.height.size,
             desc.width.size,
             desc.width.stride * desc.channels,
             desc.width.dilation * desc.channels,
             bounds},
      padding_(desc.channels, op == WindowOp::kMax ? -INFINITY : 0) {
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

WindowKernel Channelwise::Precompiled() {
  const Isa isa = GetRuntime().target.isa;
  return isa == Isa::kAvx512 ? more::avx512::ChannelwiseRow
         : isa == Isa::kAvx2 ? more::avx2::ChannelwiseRow
                             : refer::ChannelwiseRow;
}

TileInputs Channelwise::Inputs(const ImageTiles& tiles, const ImageTile& tile,
                               float* scratch) const {
  return inside_.code != nullptr && tiles.is_nhwc()
             ? tiles.Unpadded(tile)
             : tiles.Inputs(tile, padding_[0], scratch);
}

void Channelwise::Run(const TileInputs& inputs, int64_t index,
                      WindowRow row) const {
  const int64_t top = inputs.top + index * inputs.down.output;
  if (inside_.code == nullptr) {
    row.x = inputs.first + top;
    row.row_step = inputs.down.tap;
    return Precompiled()(shape_, row);
  }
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
    Call(is_inside ? inside_.code : edge.code, groups);
    pixel += groups.count * edge.group;
  }
}

}  // namespace jitkern::internal
