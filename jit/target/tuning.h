// What differs between microarchitectures, beside their instructions and cache
// sizes. Tuning changes speed, and a result only through the order of a sum. It
// never changes a layout.
#ifndef JITKERN_JIT_TARGET_TUNING_H_
#define JITKERN_JIT_TARGET_TUNING_H_

namespace jitkern {

// For a limit that a core does not have.
constexpr int kUnlimited = 1 << 20;

struct Tuning {
  const char* name;
  // FMA units times their latency: so many accumulators keep them busy.
  int fmas_in_flight;
  // A micro-kernel that ends in more stores than this delays the next one.
  int max_tile_stores;
  // Lines that share a set of L1.
  int l1_ways;
  // Whether the adders also run max and comparisons, and the FMA units do not.
  bool adders_compare;
};

// Zen 3 and Intel's server row (on Skylake) were measured. The other rows
// follow the makers' optimisation guides and their nearest measured row.
// clang-format off
constexpr Tuning kDefaultTuning = {"default",       8, kUnlimited,  8, false};
constexpr Tuning kZen2          = {"zen2",         10,          8,  8, false};
constexpr Tuning kZen3          = {"zen3",          8,          8,  8, true};
constexpr Tuning kZen4          = {"zen4",          8, kUnlimited,  8, true};
constexpr Tuning kZen5          = {"zen5",          8, kUnlimited, 12, true};
constexpr Tuning kIntelClient   = {"intel_client",  8, kUnlimited,  8, false};
constexpr Tuning kIntelServer   = {"intel_server",  8, kUnlimited,  8, false};
// clang-format on

constexpr Tuning kTunings[] = {kDefaultTuning, kZen2,        kZen3,       kZen4,
                               kZen5,          kIntelClient, kIntelServer};

}  // namespace jitkern

#endif  // JITKERN_JIT_TARGET_TUNING_H_
