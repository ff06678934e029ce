// How a stage is split into tasks.
#ifndef JITKERN_GRAPH_RUN_TASKS_H_
#define JITKERN_GRAPH_RUN_TASKS_H_

#include <algorithm>
#include <cstdint>

#include "jit/base/arithmetic.h"

namespace jitkern::graph {

// Generated code works on blocks of rows, and a row's place in its block may
// change the order of its sums. So rows are split at multiples of this, which
// every block size divides.
constexpr int64_t kRowsPerUnit = 8;

// `cost` is in instructions times elements.
inline int TaskCount(double cost, int threads) {
  constexpr double kMinTaskCost = 1 << 19;  // less is not worth a thread
  return static_cast<int>(std::clamp<double>(cost / kMinTaskCost, 1, threads));
}

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_TASKS_H_
