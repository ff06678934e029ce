// Times contenders against each other on a noisy machine.
#ifndef JITKERN_BENCH_COMPARE_RACE_H_
#define JITKERN_BENCH_COMPARE_RACE_H_

#include <limits>
#include <string>
#include <vector>

#include "bench/compare/peer.h"

namespace compare {

enum class Role {
  kOurs,         // what a lookup gives
  kAside,        // shown, but in no ratio: our intrinsic code, for one
  kOneRowFewer,  // ours on a smaller problem, which shows a cliff
  kRival,
  kLimit,
};

struct Contender {
  Role role;
  std::string name;
  std::string variant;
  Runner run;  // null for a fixed time
  double error = 0;
  double seconds = std::numeric_limits<double>::infinity();  // a call, at best
  double tolerance = 0;
  std::function<void()> collect = {};  // as in Entry
  size_t workspace_bytes = 0;

  bool is_right() const { return error <= tolerance; }
  std::string label() const;  // the name, then the variant
};

// Gives every right contender a turn in each of many short rounds, for about
// `seconds` in all, and keeps its minimum.
void Race(Op op, double seconds, std::vector<Contender>& contenders);

// Of the right contenders in that role; null if there is none.
const Contender* Fastest(Role role, const std::vector<Contender>& contenders);

}  // namespace compare

#endif  // JITKERN_BENCH_COMPARE_RACE_H_
