#include <optional>
#include <utility>
#include <vector>

#include "gen/loops/blocking.h"
#include "gen/loops/nest.h"
#include "gen/loops/skeletons.h"

namespace jitkern::gen {
namespace {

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
    if (plan.line_stores.empty()) {
      routine.ReturnUnlessPositive(streams.CellOf(program.rows));
    }
    streams.ForEachBatch([&] {
      const Slot origin;
      evaluator.Hoist(plan.roots, ir::kUniform, {&origin, 1});
      Run({.columns = columns,
           .group_size = block_size_,
           .counter = streams.column(),
           .masks_tail = masks_tail},
          routine, vectors,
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
    const int width = static_cast<int>(slots.size());
    // Narrow blocks take several rows a round, each into a chain of its own.
    constexpr int kMostRowsInRound = 4;
    std::vector<Accumulator> accumulators =
        MakeAccumulators(pass, width, kMostRowsInRound, Accumulator::kInLoop);
    const std::vector<int> moving =
        StreamsOf(program, Dependencies(program, pass.roots), pass.stores);
    const auto emit_row = [&] {
      streams.PickRows(moving);
      EmitRow(pass, slots, accumulators);
      streams.NextRows(moving, 1);
    };
    const auto emit_loop = [&](int step) {
      streams.ForRows(step, step - 1, [&] {
        for (int row = 0; row < step; ++row) emit_row();
      });
    };
    streams.FirstRow(moving);
    EmitPrefetchingLoop(pass, moving, slots, emit_row);
    if (!accumulators.empty() && accumulators[0].chains() > 1) {
      emit_loop(accumulators[0].chains());
    }
    emit_loop(1);
    for (size_t i = 0; i < accumulators.size(); ++i) {
      evaluator.Set(pass.reductions[i / width], slots[i % width],
                    accumulators[i].Total());
    }
  }

  // Takes all but the last few rows, if there are many.
  void EmitPrefetchingLoop(const Pass& pass, const std::vector<int>& moving,
                           std::span<const Slot> slots,
                           const Routine::Body& emit_row) {
    const int width = static_cast<int>(slots.size());
    const std::optional<Prefetching> rule =
        ChoosePrefetching(a, program, pass, width);
    if (!rule) return;
    routine.IfLess(rule->above_rows, streams.CellOf(program.rows), [&] {
      streams.ForRows(1, rule->rows_ahead, [&] {
        for (const int stream : moving) {
          if (program.streams[stream].column_stride != 1) continue;
          streams.Prefetch(stream, rule->rows_ahead, slots[0].counter,
                           slots[0].column, width * a.lanes());
        }
        emit_row();
      });
    });
  }

  void EmitRow(const Pass& pass, std::span<const Slot> slots,
               std::vector<Accumulator>& accumulators) {
    const Evaluator::Scope scope(evaluator);
    evaluator.Compute(pass.roots, slots);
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
  const int block_size = ColumnBlockSize(a, program, plan);
  ColumnsNest(a, program, std::move(plan), block_size).Emit();
}

}  // namespace jitkern::gen
