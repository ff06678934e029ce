#include <optional>
#include <utility>
#include <vector>

#include "gen/loops/blocking.h"
#include "gen/loops/nest.h"
#include "gen/loops/skeletons.h"
#include "jit/math/basic.h"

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
           .masks_tail = masks_tail,
           .tail_group_size = HasThinTail() ? kThinColumnBlock : 1},
          routine, vectors,
          [this](std::span<const Slot> slots) { EmitBlock(slots); });
    });
    routine.Emit();
  }

 private:
  // Whether thin blocks take what the wide ones leave.
  bool HasThinTail() const {
    return !program.columns.is_literal() && block_size_ > kThinColumnBlock;
  }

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
    // Thin blocks take several rows a round, each into a chain of its own.
    constexpr int kMaxRowsInRound = 4;
    // Those of a tail sum as the wide ones do, so that a caller who splits the
    // columns at their edges changes no bit.
    const bool sums_in_order = HasThinTail() && width >= kThinColumnBlock;
    std::vector<Accumulator> accumulators = MakeAccumulators(
        pass, width, sums_in_order ? 1 : kMaxRowsInRound, Accumulator::kInLoop);
    const std::vector<int> moving =
        StreamsOf(program, Dependencies(program, pass.roots), pass.stores);
    const auto emit_row = [&] {
      streams.PickRows(moving);
      EmitRow(pass, slots, accumulators);
      streams.NextRows(moving, 1);
    };
    const auto emit_rows = [&](Cell end) {
      const auto emit_loop = [&](int step) {
        streams.ForRows(end, step, step - 1, [&] {
          for (int row = 0; row < step; ++row) emit_row();
        });
      };
      EmitPrefetchingLoop(pass, moving, slots, end, emit_row);
      if (!accumulators.empty() && accumulators[0].chains() > 1) {
        emit_loop(accumulators[0].chains());
      }
      emit_loop(1);
    };

    streams.FirstRow(moving);
    std::vector<Accumulator*> sums;
    if (program.max_rows > math::kLongestSum) sums = StartBlocks(accumulators);
    if (sums.empty()) {
      emit_rows(streams.CellOf(program.rows));
    } else {
      ForEachBlockOfRows([&](Cell end) {
        emit_rows(end);
        for (Accumulator* sum : sums) sum->EndBlock();
      });
    }
    for (size_t i = 0; i < accumulators.size(); ++i) {
      evaluator.Set(pass.reductions[i / width], slots[i % width],
                    accumulators[i].Total());
    }
  }

  // `body` takes the rows up to the end that it is given.
  void ForEachBlockOfRows(const std::function<void(Cell end)>& body) {
    constexpr int kBlockRows = math::kLongestColumnSum;
    const Cell rows = streams.CellOf(program.rows);
    if (block_end_.is_literal()) block_end_ = routine.NewCell();
    routine.Loop({.counter = streams.row(), .end = rows, .step = 0, .lead = 0},
                 [&] {
                   routine.Set(block_end_, rows);
                   routine.IfLess(
                       streams.row(), rows,
                       [&] {
                         routine.Set(block_end_, streams.row());
                         routine.Add(block_end_, kBlockRows);
                       },
                       /*lead=*/kBlockRows);
                   body(block_end_);
                 });
  }

  // Takes all but the last few rows, if there are many.
  void EmitPrefetchingLoop(const Pass& pass, const std::vector<int>& moving,
                           std::span<const Slot> slots, Cell end,
                           const Routine::Body& emit_row) {
    const int width = static_cast<int>(slots.size());
    const std::optional<Prefetching> rule =
        ChoosePrefetching(a, program, pass, width);
    if (!rule) return;
    routine.IfLess(rule->above_rows, streams.CellOf(program.rows), [&] {
      streams.ForRows(end, 1, rule->rows_ahead, [&] {
        for (const int stream : moving) {
          if (program.streams[stream].column_stride != 1) continue;
          streams.Prefetch(stream, rule->rows_ahead, slots[0].counter,
                           slots[0].column, rule->columns);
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
  Cell block_end_;
};

}  // namespace

void EmitColumns(Assembler& a, const ir::Program& program) {
  PassPlan plan = PlanPasses(program);
  const int block_size = ColumnBlockSize(a, program, plan);
  ColumnsNest(a, program, std::move(plan), block_size).Emit();
}

}  // namespace jitkern::gen
