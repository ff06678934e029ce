#include "ops/attention/kernels.h"

#include <algorithm>

#include "gen/attention/kernels.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/tier.h"
#include "jit/base/arithmetic.h"
#include "jit/base/text.h"

namespace jitkern::internal {
namespace {

int Pitch(int size) {
  return static_cast<int>(SpreadStride(size * kFloatBytes) / kFloatBytes);
}

attention::Shape ShapeOf(const AttentionDesc& desc, int lanes) {
  const auto head_size = static_cast<int>(desc.head_size);
  const auto value_size = static_cast<int>(desc.value_size);
  return {.lanes = lanes,
          .head_size = head_size,
          .value_size = value_size,
          .key_pitch = Pitch(head_size),
          .value_pitch = Pitch(value_size),
          .kv = desc.kv,
          .in_place = head_size % lanes == 0 && value_size % lanes == 0};
}

}  // namespace

AttentionKernels::AttentionKernels(const AttentionDesc& desc)
    : intrinsics_(*PrecompiledTier().attention),
      shape_(ShapeOf(desc, intrinsics_.lanes)) {
  gen::AttentionEntries entries = {};
  code_ = LoadOwned(Concat("Attention_", to_string(desc.kv), "_",
                           desc.head_size, "_", desc.value_size),
                    [&](const Target& target) {
                      return gen::GenerateAttention(target, shape_, entries);
                    });
  if (code_ == nullptr) {
    shape_.in_place = false;
    std::ranges::fill(wide_, intrinsics_.wide);
    std::ranges::fill(thin_, intrinsics_.thin);
    return;
  }
  const auto at = [this](size_t entry) {
    return reinterpret_cast<attention::Kernel>(
        static_cast<char*>(const_cast<void*>(code_.get())) + entry);
  };
  const auto kernels = [&](const gen::TileEntries& tile) {
    return attention::TileKernels{at(tile.score), at(tile.weigh),
                                  at(tile.accumulate)};
  };
  std::ranges::transform(entries.wide, wide_, kernels);
  std::ranges::transform(entries.thin, thin_, kernels);
}

}  // namespace jitkern::internal
