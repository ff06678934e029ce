#include "helper/ops/conv/channelwise.h"

#include "gen/conv/kernels.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/tier.h"
#include "jit/base/text.h"
#include "more/conv/channelwise.h"
#include "refer/conv/channelwise.h"

namespace jitkern::internal {
namespace {

constexpr int kGroup = 4;
// Larger windows gain little from being written out.
constexpr int64_t kMaxTaps = 81;
constexpr int64_t kMaxOffset = 1 << 22;

void Call(const std::shared_ptr<const void>& code, const WindowRow& row) {
  reinterpret_cast<void (*)(const WindowRow*)>(const_cast<void*>(code.get()))(
      &row);
}

}  // namespace

Channelwise::Channelwise(WindowOp op, const WindowDesc& desc, Bounds bounds)
    : shape_{op,
             desc.channels,
             desc.height.size,
             desc.width.size,
             desc.width.stride * desc.channels,
             desc.width.dilation * desc.channels,
             bounds} {
  if (shape_.height > kMaxWindowRows ||
      shape_.height * shape_.width > kMaxTaps ||
      kGroup * shape_.pixel_step + kMaxTaps * shape_.tap_step > kMaxOffset) {
    return;
  }
  const auto load = [&](int group) {
    return LoadOwned(Concat("Window_", shape_.height, "x", shape_.width, "x",
                            shape_.channels, "_", group),
                     [&](const Target& target) {
                       return gen::GenerateChannelwise(target, shape_, group);
                     });
  };
  single_ = load(1);
  if (single_ != nullptr) grouped_ = load(kGroup);
}

WindowKernel Channelwise::Precompiled() {
  const Isa isa = GetRuntime().target.isa;
  return isa == Isa::kAvx512 ? more::avx512::ChannelwiseRow
         : isa == Isa::kAvx2 ? more::avx2::ChannelwiseRow
                             : refer::ChannelwiseRow;
}

void Channelwise::Run(const float* x, const TileInputs& inputs,
                      WindowRow row) const {
  row.x[0] = x;
  row.row_step = inputs.down.tap;
  if (grouped_ == nullptr) return Precompiled()(shape_, row);
  for (int64_t i = 1; i < shape_.height; ++i) row.x[i] = x + i * row.row_step;
  const int64_t rest = row.pixels % kGroup;
  const int64_t done = row.pixels - rest;
  row.pixels /= kGroup;
  Call(grouped_, row);
  if (rest == 0) return;
  for (int64_t i = 0; i < shape_.height; ++i)
    row.x[i] += done * shape_.pixel_step;
  if (row.counts != nullptr) row.counts += done;
  row.y += done * shape_.channels;
  row.pixels = rest;
  Call(single_, row);
}

}  // namespace jitkern::internal
