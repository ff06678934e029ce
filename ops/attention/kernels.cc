#include "ops/attention/kernels.h"

#include <algorithm>

#include "gen/attention/kernels.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/tier.h"
#include "jit/base/arithmetic.h"
#include "jit/base/narrow_float.h"
#include "jit/base/text.h"

namespace jitkern::internal {
namespace {

attention::Shape ShapeOf(const AttentionDesc& desc, int lanes) {
  const DType type = attention::CacheType(desc);
  const auto row = [&](int64_t size, bool transposed) {
    return attention::CacheRow{
        static_cast<int>(size), static_cast<int>(SpreadFloats(size)),
        size % lanes == 0 && IsFloating(type) && !transposed};
  };
  return {lanes, row(desc.head_size, false),
          row(desc.value_size, desc.transpose_v), type};
}

}  // namespace

AttentionKernels::AttentionKernels(const AttentionDesc& desc)
    : intrinsics_(*PrecompiledTier().attention),
      shape_(ShapeOf(desc, intrinsics_.lanes)) {
  gen::AttentionEntries entries = {};
  code_ = LoadOwned(
      Concat("Attention_", to_string(shape_.kv), "_", desc.head_size, "_",
             desc.value_size, desc.transpose_v ? "_transposed" : ""),
      [&](const Target& target) {
        return gen::GenerateAttention(target, shape_, entries);
      });
  if (code_ == nullptr) {
    shape_.key.in_place = shape_.value.in_place = false;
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
