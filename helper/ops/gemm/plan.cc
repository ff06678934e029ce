#include "helper/ops/gemm/plan.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "jit/gemm/blocking.h"

namespace jitkern::internal {
namespace {

// A multiple of the usual tile's width on every instruction set.
constexpr int64_t kWideStrip = 64;
// Loading an element costs about as much as so many multiply-adds.
constexpr double kLoadCost = 8;
// Fewer multiply-adds than this take less time than waking a thread does.
constexpr double kLeastTaskCost = 1 << 18;

int64_t StripColumns(const Target& target) {
  return UsualStripBytes(target.isa, kFloatBytes) / kFloatBytes;
}

// The cost of a part of C, for each step of k.
double PartCost(int64_t rows, int64_t columns) {
  const auto m = static_cast<double>(rows);
  const auto n = static_cast<double>(columns);
  return m * n + kLoadCost * (m + n);
}

// Whether a B in columns is better multiplied as it lies. Each dot product ends
// in a sum across its vector, which only few rows or few columns make up for.
bool DotsBeatTransposing(int64_t m, int64_t n, int64_t k) {
  return k >= 16 && (m <= kFewRows || n <= kMostDotColumns ||
                     (m <= 2 * kTileRows && k / 32 >= m));
}

// Whether B is so narrow that it pays to gather its columns, for dot products.
bool DotsBeatEmptyLanes(int64_t m, int64_t n, int64_t k) {
  return n <= kMostDotColumns && m >= 8 * n && k >= 16 * n;
}

// Decides how B is read, and how deep a block is.
GemmPlan PlanReading(const Target& target, const GemmDesc& desc,
                     const GemmArgs& args) {
  const Caches& caches = target.caches;
  // Each step of k through a transposed A may be on a page of its own.
  const int64_t deep = desc.transpose_a
                           ? EvenBlock(args.k, caches.l2 / 2048, 4)
                           : PackedDepth(caches, args.m, args.k,
                                         StripColumns(target) * kFloatBytes);
  const bool may_use_dots = !desc.reproducible && !desc.transpose_a;
  const bool in_columns = desc.transpose_b && args.packed == nullptr;
  if (may_use_dots && in_columns &&
      DotsBeatTransposing(args.m, args.n, args.k)) {
    return {.layout = BLayout::kColumns, .depth = args.k};
  }
  if (may_use_dots && DotsBeatEmptyLanes(args.m, args.n, args.k)) {
    return {.layout = BLayout::kColumns,
            .copy_columns = args.n,
            .depth = CopiedDepth(caches, args.k, args.n * kFloatBytes)};
  }
  if (args.packed != nullptr) {
    const int64_t bytes = args.n * args.k * WeightBytes(desc.weights);
    return {.layout = BLayout::kPanels,
            .prefetch = PrefetchPays(caches, args.m, bytes)
                            ? Prefetch::kNextStripOfB
                            : Prefetch::kNone,
            .depth = deep};
  }
  const int64_t strip = args.m <= kFewRows ? kWideStrip : StripColumns(target);
  const int64_t strip_bytes = strip * kFloatBytes;
  const int64_t ldb_bytes = args.ldb * kFloatBytes;
  if (!desc.transpose_b &&
      !CopyPays(caches, args.m, args.k, ldb_bytes, strip_bytes)) {
    return {.layout = BLayout::kRows,
            .depth = args.m <= kMostStreamingRows
                         ? StreamedDepth(caches, args.k, args.n * kFloatBytes)
                         : deep};
  }
  const int64_t depth = CopiedDepth(caches, args.k, strip_bytes);
  // The matrices of a batch are used once each, so they come from far away. The
  // rows of two tiles must not crowd into one set of L1.
  const bool prefetch = args.batch > 1 && args.m > 4 * kTileRows &&
                        !desc.transpose_a &&
                        args.lda * kFloatBytes % (kCacheWayBytes / 2) != 0;
  return {.layout = BLayout::kPanels,
          .copy_columns = strip,
          .prefetch = prefetch ? Prefetch::kNextRowsOfA : Prefetch::kNone,
          .depth = depth};
}

}  // namespace

GemmSplit SplitGemm(const Target& target, const GemmArgs& args, int threads) {
  GemmSplit split = {1, args.m, args.n};
  if (threads == 1) return split;
  const double cost = PartCost(args.m, args.n) *
                      static_cast<double>(args.k + 1) *
                      static_cast<double>(args.batch);
  const auto tasks = static_cast<int64_t>(
      std::clamp<double>(cost / kLeastTaskCost, 1, threads));
  // A long batch is shared out evenly enough in whole matrices.
  const int64_t parts =
      args.batch >= 8 * tasks ? 1 : tasks / std::gcd(tasks, args.batch);
  double least = std::numeric_limits<double>::infinity();
  for (int64_t down = 1; down <= std::min(parts, args.m); ++down) {
    const int64_t rows = CeilDiv(args.m, down);
    const int64_t columns = std::min(
        args.n, RoundUp(CeilDiv(args.n, parts / down), StripColumns(target)));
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

GemmPlan PlanGemm(const Target& target, const GemmDesc& desc,
                  const GemmArgs& args, const GemmSplit& split, Sums sums) {
  GemmPlan plan = PlanReading(target, desc, args);
  plan.rows =
      BlockRows(target.caches, split.part_rows, plan.depth * kFloatBytes);
  plan.columns = split.part_columns;
  if (sums == Sums::kFinal) return plan;
  // The epilogue must find its block in the cache.
  int64_t room = target.caches.l2 / 8 / kFloatBytes;
  if (sums == Sums::kOnStack) {
    room = kSumsBytes / kFloatBytes;
    plan.rows = EvenBlock(split.part_rows,
                          std::min(plan.rows, room / kWideStrip), kTileRows);
  }
  const int64_t strips = std::max<int64_t>(room / plan.rows / kWideStrip, 1);
  plan.columns = EvenBlock(plan.columns, strips * kWideStrip, kWideStrip);
  return plan;
}

}  // namespace jitkern::internal
