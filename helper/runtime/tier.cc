#include "helper/runtime/tier.h"

#include "more/exports.h"
#include "refer/attention/attention.h"
#include "refer/exports.h"

namespace jitkern {

namespace {

constexpr attention::RowKernels kReferenceRows = {
    nullptr, nullptr, nullptr, refer::RotateHeads, refer::ConvertHeads};
constexpr Tier kReference = {
    "Refer",        refer::kKernels,       refer::kMicroKernels,
    kReferenceRows, refer::ChannelwiseRow, refer::kIntegerLoops};

#define JITKERN_INTRINSIC_TIER(isa)                                  \
  Tier {                                                             \
    "Intrinsic", more::isa::kKernels, more::isa::kFloatMicroKernels, \
        more::isa::kAttentionRows, more::isa::ChannelwiseRow,        \
        more::isa::kIntegerLoops, more::isa::RunEpilogue,            \
        &more::isa::kAttentionTiles, &more::isa::kPlaneKernels,      \
        more::isa::Transpose                                         \
  }
constexpr Tier kAvx2 = JITKERN_INTRINSIC_TIER(avx2);
constexpr Tier kAvx512 = JITKERN_INTRINSIC_TIER(avx512);
#undef JITKERN_INTRINSIC_TIER

}  // namespace

const Tier& ReferenceTier() { return kReference; }

std::vector<std::string> TierNames(const Runtime& runtime) {
  std::vector<std::string> names;
  if (HasVectorTiers(runtime.target)) {
    if (runtime.options.code_budget_mib > 0) names.emplace_back("JitCode");
    names.emplace_back(PrecompiledTier(runtime.target).name);
  }
  names.emplace_back(kReference.name);
  return names;
}

const Tier& PrecompiledTier(const Target& target) {
  if (!HasVectorTiers(target)) return kReference;
  return target.isa == Isa::kAvx512 ? kAvx512 : kAvx2;
}

}  // namespace jitkern
