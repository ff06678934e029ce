#include "helper/runtime/tier.h"

#include "more/gemm/block.h"
#include "more/kernels/table.h"
#include "refer/gemm/block.h"
#include "refer/kernels/table.h"

namespace jitkern {

namespace {

constexpr Tier kReference = {"Refer", refer::kKernels, refer::kMicroKernels};
constexpr Tier kAvx2 = {"Intrinsic", more::avx2::kKernels,
                        more::avx2::kFloatMicroKernels};
constexpr Tier kAvx512 = {"Intrinsic", more::avx512::kKernels,
                          more::avx512::kFloatMicroKernels};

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
