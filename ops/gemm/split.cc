#include "ops/gemm/split.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "jit/base/arithmetic.h"

namespace jitkern::internal {
namespace {

// Loading an element costs about as much as so many multiply-adds.
constexpr double kLoadCost = 8;
// Fewer multiply-adds than this take less time than waking a thread does.
constexpr double kMinTaskCost = 1 << 18;

// The cost of a part of C, for each step of k.
double PartCost(int64_t rows, int64_t columns) {
  const auto m = static_cast<double>(rows);
  const auto n = static_cast<double>(columns);
  return m * n + kLoadCost * (m + n);
}

}  // namespace

GemmSplit SplitGemm(const Geometry& geometry, const GemmArgs& args,
                    int threads) {
  GemmSplit split = {1, args.m, args.n};
  if (threads == 1) return split;
  const double cost = PartCost(args.m, args.n) *
                      static_cast<double>(args.k + 1) *
                      static_cast<double>(args.batch);
  const auto tasks =
      static_cast<int64_t>(std::clamp<double>(cost / kMinTaskCost, 1, threads));
  // A long batch is shared out evenly enough in whole matrices.
  const int64_t parts =
      args.batch >= 8 * tasks ? 1 : tasks / std::gcd(tasks, args.batch);
  double least = std::numeric_limits<double>::infinity();
  for (int64_t down = 1; down <= std::min(parts, args.m); ++down) {
    const int64_t rows = CeilDiv(args.m, down);
    const int64_t columns = std::min(
        args.n, RoundUp(CeilDiv(args.n, parts / down), geometry.cached.nr));
    if (PartCost(rows, columns) < least) {
      least = PartCost(rows, columns);
      split = {1, rows, columns};
    }
  }
  split.tasks = static_cast<int>(
      std::min(tasks, args.batch * CeilDiv(args.m, split.part_rows) *
                          CeilDiv(args.n, split.part_columns)));
  return split;
}

}  // namespace jitkern::internal
