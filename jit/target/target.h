#ifndef JITKERN_JIT_TARGET_TARGET_H_
#define JITKERN_JIT_TARGET_TARGET_H_

#include <cstdint>

#include "jit/base/arithmetic.h"
#include "jit/target/tuning.h"
#include "jitkern/runtime.h"

namespace jitkern {

constexpr int kCacheLineBytes = 64;
constexpr int64_t kLineFloats = kCacheLineBytes / sizeof(float);
constexpr int kPageBytes = 4096;

// An odd number of cache lines, so that rows spread over all sets of L1.
static constexpr int64_t SpreadStride(int64_t row_bytes) {
  return (CeilDiv(row_bytes, kCacheLineBytes) | 1) * kCacheLineBytes;
}
static constexpr int64_t SpreadFloats(int64_t row_floats) {
  return SpreadStride(row_floats * kFloatBytes) / kFloatBytes;
}

// Of generated code, which has one of two widths.
static constexpr int VectorBytes(Isa isa) {
  return isa == Isa::kAvx512 ? 64 : 32;
}

// Data cache sizes in bytes. The defaults serve where the system does not tell.
struct Caches {
  int64_t l1 = int64_t{32} << 10;
  int64_t l2 = int64_t{512} << 10;
  int64_t l3 = int64_t{8} << 20;
};

// Instructions that come and go apart from the vector width.
struct Features {
  bool operator==(const Features&) const = default;

  bool avx_vnni = false;
  bool avx512_vnni = false;
};

struct FeatureName {
  const char* name;
  bool Features::*present;
  Isa needs;  // a lower cap switches it off
};

constexpr FeatureName kFeatureNames[] = {
    {"avx_vnni", &Features::avx_vnni, Isa::kAvx2},
    {"avx512_vnni", &Features::avx512_vnni, Isa::kAvx512}};

// The machine that code is generated for.
struct Target {
  Isa isa = Isa::kScalar;  // the vector width
  Caches caches = {};
  Features features = {};
  Tuning tuning = kDefaultTuning;
  int max_vector_registers = 32;  // tests lower it, to force spills
};

}  // namespace jitkern

#endif  // JITKERN_JIT_TARGET_TARGET_H_
