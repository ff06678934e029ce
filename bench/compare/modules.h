// Loads the peers that were built, for the instruction set that jitkern uses.
#ifndef JITKERN_BENCH_COMPARE_MODULES_H_
#define JITKERN_BENCH_COMPARE_MODULES_H_

#include <string>
#include <vector>

#include "bench/compare/race.h"
#include "bench/compare/weights.h"
#include "jitkern/runtime.h"

namespace compare {

struct Module {
  std::string name;
  Role role;
  decltype(&Enter) enter;  // null if the module is missing
  std::string version;     // or why it is missing
  Quantizer quantize = nullptr;
};

// Also holds the peers to one thread and to `isa`.
std::vector<Module> LoadModules(jitkern::Isa isa);

}  // namespace compare

#endif  // JITKERN_BENCH_COMPARE_MODULES_H_
