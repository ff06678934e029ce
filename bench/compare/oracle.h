// The right answer to a problem, in double, sharing no code with a contender.
#ifndef JITKERN_BENCH_COMPARE_ORACLE_H_
#define JITKERN_BENCH_COMPARE_ORACLE_H_

#include <cstdint>
#include <vector>

#include "bench/compare/problem.h"

namespace compare {

// Of a float kernel, the largest error in units of Exact::scale counts. Of the
// others, the root mean square of the errors over that of the values.
inline bool IsJudgedByRms(const Problem& p) {
  return p.is_quantized() || p.op == Op::kAttention;
}

// A contender that is off by more does not count.
double Tolerance(const Problem& p, bool is_ours);

struct Exact {
  int64_t at;  // in Problem::out
  double value;
  // The sum of the terms' sizes for a sum, the row's largest entry for a
  // softmax, and otherwise the value's size, but at least 1.
  double scale;
};

struct Answer {
  std::vector<Exact> outputs;  // all, or a sample of a large product's
  std::vector<int> track;      // -1 where nothing is written
};

Answer Solve(const Problem& p);

}  // namespace compare

#endif  // JITKERN_BENCH_COMPARE_ORACLE_H_
