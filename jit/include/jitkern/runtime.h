// Process-wide settings and counters. Compiles as C++11.
#ifndef JITKERN_RUNTIME_H_
#define JITKERN_RUNTIME_H_

#include <cstdint>
#include <string>

#include "jitkern/version.h"

namespace jitkern {

// Instruction sets, each a superset of the one before.
enum class Isa { kScalar, kAvx2, kAvx512 };

// "scalar", "avx2" or "avx512".
JITKERN_API const char* to_string(Isa isa);

struct Options {
  Isa max_isa = Isa::kAvx512;    // JITKERN_MAX_ISA
  int64_t code_budget_mib = 64;  // JITKERN_CODE_BUDGET; 0 generates nothing
  bool verbose = false;          // JITKERN_VERBOSE
  std::string dump_folder;       // JITKERN_DUMP; empty dumps nothing
  bool perf_map = false;         // JITKERN_PERF_MAP
};

// The defaults, overridden by the JITKERN_* variables that are set.
JITKERN_API Options OptionsFromEnvironment();

// Uses `options` in place of the environment. Throws Error after first use.
JITKERN_API void Configure(const Options& options);

// The instruction set that kernels use here. Counts as first use.
JITKERN_API Isa ActiveIsa();

struct Statistics {
  // Requests that got no generated code, by cause.
  struct Fallbacks {
    int64_t scalar_isa = 0;      // no AVX2 with FMA, or capped below it
    int64_t code_budget = 0;     // the budget is spent, or is zero
    int64_t memory_refused = 0;  // the system denied executable memory
  };

  int64_t kernels_generated = 0;
  int64_t code_bytes = 0;  // held now, in whole pages, as the budget counts
  Fallbacks fallbacks;
};

JITKERN_API Statistics Stats();

}  // namespace jitkern

#endif  // JITKERN_RUNTIME_H_
