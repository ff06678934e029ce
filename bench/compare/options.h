#ifndef JITKERN_BENCH_COMPARE_OPTIONS_H_
#define JITKERN_BENCH_COMPARE_OPTIONS_H_

#include <string>

#include "bench/compare/families.h"

namespace compare {

struct Options {
  Selection selection;
  double seconds = 1;
  bool misaligned = false;
  bool every_contender = false;
  bool list = false;
  std::string json_path;
};

// Exits after --help or a mistake.
Options ParseOptions(int argc, char** argv);

}  // namespace compare

#endif  // JITKERN_BENCH_COMPARE_OPTIONS_H_
