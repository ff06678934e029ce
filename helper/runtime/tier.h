// The choice of implementation: generated code where it can be had, else
// intrinsics, else the reference.
#ifndef JITKERN_HELPER_RUNTIME_TIER_H_
#define JITKERN_HELPER_RUNTIME_TIER_H_

#include <string>
#include <vector>

#include "helper/runtime/runtime.h"
#include "jit/attention/tile.h"
#include "jit/base/kernel_list.h"
#include "jit/base/strided_copy.h"
#include "jit/conv/planes.h"
#include "jit/gemm/block.h"
#include "jit/gemm/epilogue.h"
#include "jit/integers/loops.h"
#include "jit/target/target.h"

namespace jitkern {

// An implementation that is compiled ahead of time.
struct Tier {
  const char* name;
  const KernelTables& kernels;
  const MicroKernels& gemm;
  const attention::RowKernels& rows;  // the reference has only the last two
  WindowKernel windows;
  const IntegerLoops& integers;
  // The reference has none of these.
  void (*epilogue)(const EpilogueKind&, const EpilogueArgs&) = nullptr;
  const attention::Intrinsics* attention = nullptr;
  const PlaneKernels* planes = nullptr;
  // For a copy whose source has neighbours along the rows loop, and whose
  // target has them along the columns. It leaves what vectors cannot reach.
  Corner (*transpose)(const StridedCopy&) = nullptr;
};

const Tier& ReferenceTier();

// The best one for `target`, which serves wherever no code is generated.
const Tier& PrecompiledTier(const Target& target = GetRuntime().target);

// The names of those that the CPU and the options allow, best first.
std::vector<std::string> TierNames(const Runtime& runtime);

// Intrinsics and generated code both need AVX2.
inline bool HasVectorTiers(const Target& target) {
  return target.isa != Isa::kScalar;
}

}  // namespace jitkern

#endif  // JITKERN_HELPER_RUNTIME_TIER_H_
