#include <algorithm>
#include <utility>
#include <vector>

#include "gen/loops/nest.h"
#include "gen/loops/skeletons.h"
#include "jit/arithmetic.h"

namespace jitkern::gen {
namespace {

// Enough independent steps to keep two pipes of latency four busy.
constexpr int kChains = 8;
// The cost up to which a pass only loads and accumulates.
constexpr int kLightCost = 2;

// A light program spends its registers on accumulators, to read each row in as
// few visits as it can. Blocks are of equal size where the width allows.
int BlockSize(const Assembler& a, const ir::Program& program,
              const PassPlan& plan) {
  const int registers = a.vector_registers();
  if (!program.columns.is_literal() || plan.cost > kLightCost) {
    int reductions = 1;
    for (const Pass& pass : plan.passes) {
      reductions = std::max<int>(reductions, std::ssize(pass.reductions));
    }
    return std::max(4 / reductions, 1);
  }
  return registers - 2;
}

class ColumnsNest : Nest {
 public:
  ColumnsNest(Assembler& a, const ir::Program& program, PassPlan plan,
              int block_size)
      : Nest(a, program, std::move(plan),
             {.rows = true,
              .columns = !program.columns.is_literal() ||
                         program.columns.literal >= 2 * block_size * a.lanes(),
              .revisits_rows = true}),
        block_size_(block_size) {}

  void Emit() {
    const Cell columns = streams.CellOf(program.columns);
    routine.ReturnUnlessPositive(columns);
    streams.ForEachBatch([&] {
      const Slot origin;
      evaluator.Hoist(plan.roots, ir::kUniform, {&origin, 1});
      Run({columns, block_size_, streams.column()}, routine, vectors,
          [this](std::span<const Slot> slots) { EmitBlock(slots); });
    });
    routine.Emit();
  }

 private:
  void EmitBlock(std::span<const Slot> slots) {
    const Evaluator::Scope scope(evaluator);
    for (const Pass& pass : plan.passes) {
      evaluator.Hoist(pass.roots, ir::kByColumn, slots);
      EmitPass(pass, slots);
      SetStashed(pass, true);
    }
    evaluator.Store(plan.line_stores, slots);
    for (const Pass& pass : plan.passes) SetStashed(pass, false);
  }

  void EmitPass(const Pass& pass, std::span<const Slot> slots) {
    const size_t count = pass.reductions.size() * slots.size();
    // Narrow blocks take several rows a round, each into a chain of its own.
    const int rows = pass.cost <= kLightCost && count > 0
                         ? std::clamp(kChains / static_cast<int>(count), 1, 4)
                         : 1;
    std::vector<Accumulator> accumulators;  // by reduction, then by slot
    accumulators.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      accumulators.emplace_back(
          vectors, program.nodes[pass.reductions[i / slots.size()]].op, rows,
          true);
    }
    const std::vector<int> moving =
        StreamsOf(program, Dependencies(program, pass.roots), pass.stores);
    const auto emit_loop = [&](int step) {
      routine.Loop(streams.row(), streams.CellOf(program.rows), step, false,
                   [&] {
                     for (int row = 0; row < step; ++row) {
                       streams.PickRows(moving);
                       EmitRow(pass, slots, accumulators);
                       streams.NextRows(moving, 1);
                     }
                   });
    };
    streams.FirstRow(moving);
    if (rows > 1) emit_loop(rows);
    emit_loop(1);
    for (size_t i = 0; i < count; ++i) {
      evaluator.Set(pass.reductions[i / slots.size()], slots[i % slots.size()],
                    accumulators[i].Total());
    }
  }

  void EmitRow(const Pass& pass, std::span<const Slot> slots,
               std::vector<Accumulator>& accumulators) {
    const Evaluator::Scope scope(evaluator);
    evaluator.Compute(Inputs(pass), slots);
    for (size_t i = 0; i < accumulators.size(); ++i) {
      Accumulator::Term term =
          TermOf(pass.reductions[i / slots.size()], slots[i % slots.size()]);
      term.piece = vectors.Whole();  // lanes never mix, so none needs a mask
      accumulators[i].Add(term);
    }
    Stash(pass, slots);
    evaluator.Store(pass.stores, slots);
  }

  const int block_size_;
};

}  // namespace

void EmitColumns(Assembler& a, const ir::Program& program) {
  PassPlan plan = PlanPasses(program);
  const int block_size = BlockSize(a, program, plan);
  ColumnsNest(a, program, std::move(plan), block_size).Emit();
}

}  // namespace jitkern::gen
