#include "gen/loops/blocking.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "gen/ir/allocator.h"
#include "jit/base/arithmetic.h"
#include "jit/math/basic.h"

namespace jitkern::gen {
namespace {

// Enough independent steps to keep two pipes of latency four busy.
constexpr int kChains = 8;
// The cost of a pass that only loads and accumulates.
constexpr int kPoolingCost = 2;
// Up to three loads and a store, with a step between each two.
constexpr int kLightCost = 7;
// The instructions that one loop body may have, so that it stays in the core's
// cache of decoded ones.
constexpr int kBodyBudget = 1000;
// In elements, with room for several rows in an instruction's 32 bits.
constexpr int kLargestDisplacement = 1 << 24;

// Rows can share a block if they are independent and a known distance apart.
bool CanInterleaveRows(const ir::Program& program) {
  return std::ranges::all_of(program.streams, [](const ir::Stream& stream) {
    return stream.row_picker == ir::kAbsent && stream.row_stride.is_literal() &&
           std::abs(stream.row_stride.literal) < kLargestDisplacement;
  });
}

int MaxAccumulators(const PassPlan& plan) {
  int most = 0;
  for (const Pass& pass : plan.passes) most = std::max(most, pass.accumulators);
  return most;
}

// A formula keeps about three values for each vector in flight, and two more
// for each result past the third.
int VectorsThatFit(const Assembler& a, const Pass& pass) {
  const int results = static_cast<int>(pass.stores.size());
  return std::max(a.vector_registers() / std::max(3, 2 * results - 3), 1);
}

}  // namespace

bool IsLight(const Pass& pass) { return pass.cost <= kLightCost; }

RowBlocking ChooseRowBlocking(const Assembler& a, const ir::Program& program,
                              const PassPlan& plan) {
  constexpr int kLongestUnrolledRow = 16;  // in vectors, like the next
  constexpr int kLargestUnrolledBlock = 64;
  if (program.max_columns > kLargestDisplacement) return {};
  const int64_t vectors = CeilDiv(program.max_columns, a.lanes());
  const int cost = std::max(plan.cost, 1);
  const bool unrolled = program.columns.is_literal() &&
                        vectors <= kLongestUnrolledRow &&
                        vectors * cost <= kBodyBudget / 2;
  if (program.rows == 1 || vectors == 0 || !CanInterleaveRows(program)) {
    return {1, unrolled};
  }
  // Interleaved rows hide the latency of each other's horizontal reductions.
  // Long rows gain little from that, but in light passes they share the loads
  // of per-column operands.
  const int accumulators = MaxAccumulators(plan);
  int64_t rows = kChains / vectors;
  if (accumulators > 0 && unrolled) {
    rows = std::min<int64_t>(kChains, kLargestUnrolledBlock / vectors);
  } else if (accumulators > 0) {
    // A block's outputs and parameters need room in L1 beside its inputs.
    const int64_t fit = a.target().caches.l1 / a.vector_bytes() / vectors;
    rows = std::ranges::all_of(plan.passes, IsLight)
               ? std::max(fit * 3 / 8, std::min<int64_t>(fit, 2))
               : fit / 4;
    rows = std::min<int64_t>(rows, kChains / std::max(accumulators, 2));
  } else if (!plan.passes.empty() && !IsLight(plan.passes[0])) {
    rows = std::min<int64_t>(rows, VectorsThatFit(a, plan.passes[0]));
  }
  const int budget = a.avx512() && unrolled
                         ? a.target().tuning.max_row_block_cost
                         : kBodyBudget;
  rows = std::min(rows, budget / (cost * (unrolled ? vectors : 2)));
  return {std::max(static_cast<int>(std::bit_floor<uint64_t>(rows)), 1),
          unrolled};
}

int GroupSize(const Assembler& a, const ir::Program& program, const Pass& pass,
              RowBlocking blocking, int rows) {
  // In a call this short, setting up a loop would show.
  constexpr int kLongestStraightRun = 64;
  if (IsLight(pass) && program.rows == 1 && pass.length.is_literal() &&
      pass.length.literal <= kLongestStraightRun * a.lanes()) {
    return kLongestStraightRun;
  }
  int in_flight = IsLight(pass) ? kChains
                                : std::min(VectorsThatFit(a, pass),
                                           kBodyBudget / pass.cost);
  // Remainder rows should take little code, and a power of two seldom leaves a
  // tail of its own.
  if (rows < blocking.rows && !blocking.unrolled) {
    in_flight = static_cast<int>(std::bit_floor<unsigned>(in_flight));
  }
  return std::max(in_flight / rows, 1);
}

int ChainCount(const Pass& pass, int lines) {
  // Other work in the pass hides the latency of a chain.
  const int wanted = 3 * kChains / pass.cost;
  const int affordable = pass.reductions.size() == 1 && lines == 1
                             ? kChains
                             : kChains / pass.accumulators;
  return std::max(std::min(wanted, affordable) / lines, 1);
}

// A light pass is slowed by accesses that straddle cache lines, stores above
// all. A sum is left alone, so that its bits never depend on an address.
std::optional<int> StreamToAlign(const Assembler& a, const ir::Program& program,
                                 const PassPlan& plan) {
  constexpr int kMinVectors = 32;
  if (program.rows != 1 || plan.passes.size() != 1 ||
      program.min_columns < int64_t{kMinVectors} * a.lanes() ||
      program.min_columns > kLargestDisplacement) {
    return std::nullopt;
  }
  const Pass& pass = plan.passes[0];
  if (!IsLight(pass) || pass.length != program.columns ||
      pass.stores.size() + pass.reductions.size() != 1 ||
      !pass.stashes.empty()) {
    return std::nullopt;
  }
  if (!pass.stores.empty()) return pass.stores[0].stream;
  const ir::Node& reduction = program.nodes[pass.reductions[0]];
  const ir::Node& input = program.nodes[reduction.inputs[0]];
  if (reduction.op == ir::Op::kSumOf || input.op != ir::Op::kLoad) {
    return std::nullopt;
  }
  return input.stream;
}

int ColumnBlockSize(const Assembler& a, const ir::Program& program,
                    const PassPlan& plan) {
  const int accumulators = std::max(MaxAccumulators(plan), 1);
  const int thin = std::max(kThinColumnBlock / accumulators, 1);
  if (!program.columns.is_literal()) {
    // Nothing prefetches rows of unknown length, so each visit to a row takes
    // as many lines as the registers allow.
    const int registers = std::max(plan.cost, kPoolingCost) * accumulators;
    const auto wide =
        std::bit_floor<unsigned>(a.vector_registers() / registers);
    return std::max(static_cast<int>(wide), thin);
  }
  if (plan.cost > kPoolingCost || accumulators > 1) return thin;
  // A pool fills the registers with accumulators, to make few passes over the
  // rows. Its blocks are of equal size, and whole cache lines.
  const int64_t vectors =
      std::max<int64_t>(CeilDiv(program.columns.literal, a.lanes()), 1);
  // Only a sum in blocks needs more than a load's worth of spare registers.
  const int spare =
      program.max_rows > math::kLongestSum ? kWorkingRegisters : 2;
  const int64_t blocks = CeilDiv(vectors, a.vector_registers() - spare);
  return static_cast<int>(RoundUp(CeilDiv(vectors, blocks), 2));
}

// Hardware prefetchers miss rows that are gathered, or read only in part.
std::optional<Prefetching> ChoosePrefetching(const Assembler& a,
                                             const ir::Program& program,
                                             const Pass& pass, int vectors) {
  constexpr int kBytesAhead = 1536;
  constexpr int kMinBlockBytes = 192;  // smaller ones overlap by themselves
  constexpr int kWidestRowBytes = 8 << 10;
  const int64_t row_bytes = program.columns.literal * a.element_bytes();
  const int block_bytes = vectors * a.vector_bytes();
  if (pass.cost > kPoolingCost || block_bytes < kMinBlockBytes ||
      !program.columns.is_literal() || row_bytes > kWidestRowBytes) {
    return std::nullopt;
  }
  return Prefetching{
      a.target().caches.l1 / row_bytes, CeilDiv(kBytesAhead, block_bytes),
      std::min(block_bytes,
               a.target().tuning.max_prefetched_lines * kCacheLineBytes) /
          a.element_bytes()};
}

}  // namespace jitkern::gen
