// The rows of the comparison, and the ratio that each family aims at.
#ifndef JITKERN_BENCH_COMPARE_FAMILIES_H_
#define JITKERN_BENCH_COMPARE_FAMILIES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bench/compare/problem.h"

namespace compare {

// Whom jitkern races: its peers, a fixed time in kBudget, and in most others
// its own plain form.
enum class Match {
  kPeers,
  kBF16,
  kF16,
  kI8,
  kTwoThreads,
  kReproducible,
  kFormula,
  kBudget,
  kEveryRowCount,  // its peers, and itself with one row fewer
};

using Shape = std::vector<int>;  // {n}, {m, n} or {m, n, k}

struct Kernel {
  std::string name;
  Op op;
  std::vector<Shape> shapes = {};  // if not those of the family
  Traits traits = {};
};

struct Family {
  std::string id;
  std::string title;
  // The rival's time over ours. Without one, the limit sets every row's target.
  std::optional<double> target;
  std::vector<Kernel> kernels;
  std::vector<Shape> shapes;
  Match match = Match::kPeers;
  bool from_memory = false;  // as in Traits

  bool has_peers() const {
    return match == Match::kPeers || match == Match::kEveryRowCount;
  }

  // The ratio that one row aims at. No kernel can gain much on a peer that is
  // within 10% of the hardware's limit, so that row aims at 95% of the limit.
  // `limit_seconds` is 0 where no limit was timed.
  double TargetRatio(double rival_seconds, double limit_seconds) const;
};

struct Row {
  const Family* family;
  const Kernel* kernel;
  Shape shape;

  std::string shape_text() const;
  std::string name() const;  // family/kernel/shape
};

struct Selection {
  std::vector<std::string> patterns = {};  // a name must contain one, if any
  Shape shape = {};                        // replaces the shapes of its rank
  std::optional<uint32_t> seed = {};       // draws shapes near the usual ones
  bool tenfold = false;  // the largest shape, and each of its sizes times ten
};

std::vector<Row> SelectRows(const Selection& selection);

}  // namespace compare

#endif  // JITKERN_BENCH_COMPARE_FAMILIES_H_
