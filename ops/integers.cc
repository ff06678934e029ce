#include "ops/integers.h"

#include "helper/runtime/tier.h"
#include "jit/integers/definitions.h"
#include "more/integers/loops.h"

namespace jitkern::internal {

const IntegerLoops& BestIntegerLoops() {
  const Target& target = GetRuntime().target;
  if (!HasVectorTiers(target)) return integers::kLoops;
  return target.isa == Isa::kAvx512 ? more::avx512::kIntegerLoops
                                    : more::avx2::kIntegerLoops;
}

}  // namespace jitkern::internal
