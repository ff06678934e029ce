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

const Tier& PrecompiledTier(const Target& target) {
  if (!HasVectorTiers(target)) return kReference;
  return target.isa == Isa::kAvx512 ? kAvx512 : kAvx2;
}

}  // namespace jitkern
