#ifndef JITKERN_JIT_TARGET_TARGET_H_
#define JITKERN_JIT_TARGET_TARGET_H_

#include <cstdint>

#include "jitkern/runtime.h"

namespace jitkern {

constexpr int kCacheLineBytes = 64;
constexpr int kPageBytes = 4096;

// Data cache sizes in bytes. The defaults serve where the system does not tell.
struct Caches {
  int64_t l1 = int64_t{32} << 10;
  int64_t l2 = int64_t{512} << 10;
  int64_t l3 = int64_t{8} << 20;
};

// The machine that code is generated for.
struct Target {
  Isa isa = Isa::kScalar;
  Caches caches = {};
  int most_vector_registers = 32;  // tests lower it, to force spills
};

}  // namespace jitkern

#endif  // JITKERN_JIT_TARGET_TARGET_H_
