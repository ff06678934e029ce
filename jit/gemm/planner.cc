#include "jit/gemm/planner.h"

#include <algorithm>

namespace jitkern {

namespace {

// At least any nr, and a multiple of most.
constexpr int64_t kWideStrip = 64;

// The size of the fewest equal blocks, of at most about `limit` and a multiple
// of `step`, that cover `extent`.
int64_t EvenBlock(int64_t extent, int64_t limit, int64_t step) {
  if (extent <= limit || extent <= step) return extent;
  const int64_t most = std::max(limit / step * step, step);
  return RoundUp(CeilDiv(extent, CeilDiv(extent, most)), step);
}

// Whether rows this far apart crowd into one or two sets of L1.
bool ShareSets(int64_t stride) { return stride % (kCacheWayBytes / 2) == 0; }

// How much of a cache of `bytes` can hold rows that lie `stride` apart.
int64_t ReachableBytes(int64_t bytes, int64_t stride, int64_t row_bytes) {
  const int64_t period = std::min<int64_t>(stride & -stride, kCacheWayBytes);
  const int64_t used = RoundUp(row_bytes, kCacheLineBytes);
  return period <= used ? bytes : bytes / period * used;
}

class Planner {
 public:
  Planner(const Target& target, const Geometry& geometry,
          const GemmProblem& problem)
      : target_(target),
        caches_(target.caches),
        tuning_(target.tuning),
        geometry_(geometry),
        p_(problem),
        bytes_(WeightBytes(problem.type)),
        lanes_(VectorBytes(target.isa) / bytes_) {
    plan_.tile = geometry.cached;
  }

  GemmPlan Plan(int64_t rows, int64_t columns) {
    if (p_.windows != nullptr) return PlanWindows(rows, columns);
    PlanA();
    if (p_.quant != nullptr) {
      p_.quant->integer ? PlanIntegers(rows) : PlanWidening();
    } else if (!PlanDotProducts()) {
      p_.b_layout == BLayout::kPanels ? PlanPackedB() : PlanUnpackedB();
    }

    const int64_t row_bytes = p_.quant != nullptr && p_.quant->integer
                                  ? p_.a_stride / CeilDiv(p_.k, plan_.kc)
                                  : std::max(plan_.kc * bytes_, bytes_);
    int64_t room_for_a = caches_.l2 / tuning_.l2_parts;
    if (!p_.transpose_a) {
      room_for_a = ReachableBytes(room_for_a, p_.a_stride, row_bytes);
    }
    int64_t max_rows = std::min(room_for_a / row_bytes, kMaxBlockRows);
    if (plan_.copy_a) max_rows = copied_rows_;
    const int64_t stack = p_.sums == Sums::kOnStack ? kSumsBytes
                          : p_.sums == Sums::kGated ? kSumsBytes / 2
                                                    : 0;
    if (stack > 0) max_rows = std::min(max_rows, stack / bytes_ / kWideStrip);
    plan_.mc = EvenBlock(rows, max_rows, mr());
    plan_.nc = columns;
    // Widening reads each panel from end to end, if A can wait in L2 meanwhile.
    if (p_.quant != nullptr && plan_.copy_columns > 0 &&
        plan_.mc * p_.k * bytes_ <= room_for_a && !plan_.copy_a) {
      plan_.nc = std::min(columns, plan_.copy_columns);
    }
    // So many blocks of K pass over C that it must stay in L2.
    if (shares_strips_ && plan_.kc < p_.k)
      plan_.nc = EvenBlock(columns, caches_.l2 / 4 / bytes_ / plan_.mc, nr());
    if (p_.sums == Sums::kFinal) return plan_;
    // The epilogue must find its block in the cache.
    const int64_t room = (stack > 0 ? stack : caches_.l2 / 8) / bytes_;
    const int64_t step = kWideStrip % nr() == 0 ? kWideStrip : nr();
    plan_.nc = EvenBlock(plan_.nc, room / plan_.mc / step * step, step);
    return plan_;
  }

 private:
  int64_t mr() const { return plan_.tile.mr; }
  int64_t nr() const { return plan_.tile.nr; }

  // A is read where it lies, unless it is transposed. Then a few rows are
  // gathered, which opens the way to dot products. More are copied if the steps
  // of K are far apart: each would miss the TLB, and often evict the others.
  void PlanA() {
    if (!p_.transpose_a) return;
    constexpr int kNearBytes = 512;
    constexpr int64_t kCopiedRows = 96;
    const bool few = p_.m <= kMaxStreamingRows;
    plan_.kind.transpose_a = !few;
    plan_.copy_a = p_.a_stride > (few ? bytes_ : kNearBytes);
    if (plan_.copy_a) copied_rows_ = std::min(p_.m, kCopiedRows);
  }

  // Sets kc to at most `limit`, or less where the copies need it.
  void SetDepth(int64_t limit, int64_t step) {
    const int64_t copied = copied_rows_ + plan_.copy_columns;
    if (copied > 0) {
      const int64_t room = std::min<int64_t>(caches_.l1, kCopyBytes);
      limit = std::min(limit, room / (copied * bytes_));
    }
    plan_.kc = EvenBlock(p_.k, limit, step);
  }

  // Deep blocks pass over C less often, but a strip and the prefetched one
  // after it must fit in L2 beside A. A lone micro-kernel reads a strip only
  // once, and does best to read it without a break.
  void SetDeepBlocks() {
    SetDepth(p_.m <= mr() ? p_.k : caches_.l2 / 8 / (nr() * bytes_), 16);
  }

  // Each dot product ends in a sum across its vector, which only few rows or
  // few columns make up for.
  bool DotProductsBeatTransposing() const {
    return p_.k >= 16 && (p_.m <= kFewRows || p_.n <= kMaxDotColumns ||
                          (p_.m <= kMaxStreamingRows && p_.k / 32 >= p_.m));
  }

  // Compares the cycles for a B so thin that it leaves most lanes empty.
  bool DotProductsBeatEmptyLanes(bool needs_copy) const {
    if (p_.n > kMaxDotColumns || p_.n >= lanes_) return false;
    constexpr double kCyclesPerVector = 0.6;
    constexpr double kReductionCycles = 3;
    const auto m = static_cast<double>(p_.m);
    const auto k = static_cast<double>(p_.k);
    const auto vectors = static_cast<double>(CeilDiv(p_.k, lanes_));
    const double column_cycles =
        m * (vectors * kCyclesPerVector + kReductionCycles) +
        (needs_copy ? k : 0);
    return column_cycles * static_cast<double>(p_.n) < (m + 1) * k / 2;
  }

  bool PlanDotProducts() {
    if (p_.reproducible || plan_.kind.transpose_a) return false;
    const bool in_columns = p_.b_layout == BLayout::kColumns;
    const bool needs_copy =
        !in_columns && (p_.b_layout != BLayout::kRows || p_.b_stride != bytes_);
    if (!(in_columns && DotProductsBeatTransposing()) &&
        !DotProductsBeatEmptyLanes(needs_copy)) {
      return false;
    }
    plan_.kind.layout = BLayout::kColumns;
    plan_.kind.weights = p_.type;
    plan_.copy_columns = needs_copy ? p_.n : 0;
    SetDepth(p_.k, lanes_);
    return true;
  }

  // The largest packed B that is not prefetched. A low micro-kernel has no
  // loads to spare, so it prefetches only what is well past L2. With AVX2's
  // narrow strips it costs next to nothing, and a layer of a model is seldom in
  // L2 just because it would fit there.
  int64_t UnprefetchedBytes() const {
    constexpr int64_t kSmallBytes = 256 << 10;
    if (mr() <= kFewRows) return 2 * caches_.l2;
    const int64_t fitting = caches_.l2 / 2;
    return target_.isa == Isa::kAvx512 ? fitting
                                       : std::min(fitting, kSmallBytes);
  }

  // Few rows read several panels at once, which the hardware follows as fast as
  // memory goes.
  void PlanPackedB() {
    plan_.kind.weights = p_.weights;
    const int64_t column_bytes = p_.k * WeightBytes(p_.weights);
    const bool needs_taller_tile = geometry_.streaming.mr > mr() &&
                                   p_.m > mr() && p_.n > nr() &&
                                   nr() * column_bytes > caches_.l1;
    if (p_.m > kFewRows &&
        (p_.n * column_bytes > UnprefetchedBytes() || needs_taller_tile)) {
      plan_.kind.prefetch = Prefetch::kNextStripOfB;
      plan_.tile = geometry_.streaming;
    }
    SetDeepBlocks();
  }

  // The caller has cut the image into tiles that fit in L2, and each is a
  // block.
  GemmPlan PlanWindows(int64_t rows, int64_t columns) {
    PlanPackedB();
    plan_.kind.windows = true;
    const int64_t run = p_.windows->run;
    plan_.kc = run <= plan_.kc ? EvenBlock(p_.k, plan_.kc, run)
                               : EvenBlock(run, plan_.kc, 16);
    plan_.mc = rows;
    plan_.nc = EvenBlock(columns, caches_.l2 / 4 / bytes_ / rows, nr());
    return plan_;
  }

  // Quantized weights are mostly too large for the caches, or were last used
  // long ago. Blocks of K change no result here.
  void PlanIntegers(int64_t rows) {
    const QuantShape& shape = p_.quant->shape;
    plan_.kind = {.weights = DType::kI8,
                  .prefetch = Prefetch::kNextStripOfB,
                  .quant = p_.quant->layout};
    plan_.tile = geometry_.streaming;
    // So few rows wait for memory.
    plan_.prefetches_abreast =
        tuning_.memory_streams > 1 && rows <= 2 * kMaxStreamingRows;
    const int64_t strip_bytes = shape.block_bytes * nr() / kPanelWidth;
    int64_t fitting = caches_.l2 / 6 / strip_bytes * shape.block;
    const int64_t unpacked =
        UnpackedBytes(target_, *p_.quant->layout) * nr() / kPanelWidth;
    shares_strips_ = p_.quant->generated && unpacked > 0 &&
                     rows >= kLeastCopyingTiles * mr();
    if (shares_strips_) fitting = kCopyBytes / unpacked * shape.group;
    SetDepth(IsLong(*plan_.kind.quant) ? shape.group
             : p_.m <= mr()            ? p_.k
                                       : fitting,
             shape.block);
  }

  // A lone micro-kernel widens the weights in registers. Several share a copy
  // of each strip, in float.
  void PlanWidening() {
    if (p_.quant->generated && p_.m <= kFewRows && !p_.transpose_a &&
        p_.k == p_.quant->shape.depth) {
      plan_.kind.quant = p_.quant->layout;
      plan_.kc = p_.k;
      return;
    }
    plan_.copy_columns = p_.m <= kFewRows ? kWideStrip : nr();
    SetDepth(p_.k, kMaxGroup);
  }

  // A strip of a row-major B is worth copying where it is spread over many
  // pages, or crowds into few sets of L1.
  bool CopyPays(int64_t strip_bytes) const {
    if (p_.m <= kMaxStreamingRows || p_.b_stride <= strip_bytes) return false;
    return p_.k * p_.b_stride > 4 * caches_.l1 ||
           p_.k * RoundUp(strip_bytes, kCacheLineBytes) >
               ReachableBytes(caches_.l1, p_.b_stride, strip_bytes) / 2;
  }

  void PlanUnpackedB() {
    plan_.kind.weights = p_.type;
    const int64_t strip = p_.m <= kFewRows ? kWideStrip : nr();
    if (p_.b_layout == BLayout::kColumns || CopyPays(strip * bytes_)) {
      plan_.copy_columns = RoundUp(strip, kPanelWidth);
      if (p_.batched && p_.m > 4 * mr() && !p_.transpose_a &&
          !ShareSets(p_.a_stride)) {
        plan_.kind.prefetch = Prefetch::kNextRowsOfA;
      }
      return SetDepth(p_.k, 4);
    }
    plan_.kind.layout = BLayout::kRows;
    if (p_.m > kMaxStreamingRows) return SetDeepBlocks();
    // A large B is read once: along few enough rows at a time for the hardware
    // to prefetch each of them, and for a page of each.
    constexpr int kStreams = 8;
    const int64_t row_bytes = p_.n * bytes_;
    const bool small = row_bytes <= 512 || p_.k <= 2 * caches_.l1 / row_bytes;
    SetDepth(small ? p_.k : kStreams, 4);
    if (!small) plan_.least_columns = std::min(p_.n, kPageBytes / bytes_);
  }

  const Target& target_;
  const Caches& caches_;
  const Tuning& tuning_;
  const Geometry& geometry_;
  const GemmProblem& p_;
  const int64_t bytes_;
  const int64_t lanes_;
  int64_t copied_rows_ = 0;     // the most that a copy of A holds
  bool shares_strips_ = false;  // whether tiles read what the first unpacked
  GemmPlan plan_;
};

}  // namespace

GemmPlan PlanGemm(const Target& target, const Geometry& geometry,
                  const GemmProblem& problem, int64_t rows, int64_t columns) {
  return Planner(target, geometry, problem).Plan(rows, columns);
}

std::vector<BlockKind> PossibleKinds(DType weights, BLayout unpacked,
                                     bool transpose_a, bool reproducible) {
  std::vector<BlockKind> kinds;
  for (const bool transposed : {false, true}) {
    if (transposed && !transpose_a) break;
    kinds.push_back({BLayout::kPanels, weights, transposed});
    kinds.push_back(
        {BLayout::kPanels, weights, transposed, Prefetch::kNextStripOfB});
    // A gathered A has few rows, for which a row-major B is never copied.
    const bool copies_b =
        unpacked == BLayout::kColumns || transposed == transpose_a;
    if (copies_b && weights != DType::kF32) {
      kinds.push_back({BLayout::kPanels, DType::kF32, transposed});
    }
    if (unpacked == BLayout::kRows) {
      kinds.push_back({BLayout::kRows, DType::kF32, transposed});
    }
  }
  if (!transpose_a) kinds.push_back({.prefetch = Prefetch::kNextRowsOfA});
  if (!reproducible) kinds.push_back({BLayout::kColumns});
  return kinds;
}

std::vector<BlockKind> PossibleKinds(const QuantLayout& layout, bool integer,
                                     bool transpose_a) {
  if (integer) {
    return {{.weights = DType::kI8,
             .prefetch = Prefetch::kNextStripOfB,
             .quant = &layout}};
  }
  if (transpose_a) return {{}, {.transpose_a = true}};
  return {{}, {.quant = &layout}};
}

std::vector<BlockKind> WindowKinds() {
  return {{.windows = true},
          {.prefetch = Prefetch::kNextStripOfB, .windows = true}};
}

int64_t PrefetchRate(const GemmPlan& plan, int64_t rows) {
  const BlockKind& kind = plan.kind;
  const int64_t bytes = kind.quant != nullptr
                            ? MeanStepBytes(*kind.quant)
                            : kPanelWidth * WeightBytes(kind.weights);
  return CeilDiv(bytes, CeilDiv(rows, plan.tile.mr));
}

}  // namespace jitkern
