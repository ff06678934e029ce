// What differs between microarchitectures, beside their instructions and cache
// sizes. Tuning changes speed, and a result only through the order of a sum. It
// never changes a layout.
#ifndef JITKERN_JIT_TARGET_TUNING_H_
#define JITKERN_JIT_TARGET_TUNING_H_

namespace jitkern {

// In place of a limit that a core does not have.
constexpr int kAny = 1 << 20;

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
  // Whether a formula's divisions must be spread out among its other
  // instructions, as several in a row would fill the scheduler.
  bool spreads_divisions;
  // The AVX-512 instructions that unrolled rows may take, so that their loop
  // stays in the micro-op cache.
  int max_row_block_cost;
  // Of each row that a pool prefetches. Where a software prefetch holds one of
  // few fill buffers, the hardware does better once it has been started.
  int max_prefetched_lines;
  // The rows that each load of B must feed when B comes from L2 or beyond.
  int streaming_rows;
  // How many steps of K ahead such a B is prefetched into L1, on AVX-512.
  int l1_prefetch_steps;
  // A block of A takes one part in so many of L2.
  int l2_parts;
  // Whether a run of 64-byte stores holds up the products behind it.
  bool wide_stores_stall;
  // So many panels, read side by side, draw the most from memory.
  int memory_streams;
};

// docs/architecture.md says which rows were measured. The others follow the
// nearest of those, and what is published of the core.
// clang-format off
constexpr Tuning
  kDefaultTuning = {"default",       8, kAny,  8, false, false, 1000, kAny, 6,  4, 2, false, 1},
  kZen2          = {"zen2",         10,    8,  8, false, false, 1000, kAny, 6,  4, 2, false, 1},
  kZen3          = {"zen3",          8,    8,  8,  true, false, 1000, kAny, 6,  4, 2, false, 1},
  kZen4          = {"zen4",          8, kAny,  8,  true,  true, 1000, kAny, 6,  4, 2, false, 1},
  kZen5          = {"zen5",          8, kAny, 12,  true,  true, 1000, kAny, 6,  4, 2, false, 1},
  kIntelClient   = {"intel_client",  8, kAny,  8, false,  true,  500,    2, 6,  4, 2, false, 1},
  kIntelServer   = {"intel_server",  8, kAny,  8, false,  true,  500,    2, 8, 16, 4,  true, 6};
// clang-format on

constexpr Tuning kTunings[] = {kDefaultTuning, kZen2,        kZen3,       kZen4,
                               kZen5,          kIntelClient, kIntelServer};

}  // namespace jitkern

#endif  // JITKERN_JIT_TARGET_TUNING_H_
