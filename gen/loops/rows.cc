#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "gen/loops/blocking.h"
#include "gen/loops/nest.h"
#include "gen/loops/skeletons.h"
#include "jit/base/arithmetic.h"
#include "jit/math/basic.h"

namespace jitkern::gen {
namespace {

class RowsNest : Nest {
 public:
  RowsNest(Assembler& a, const ir::Program& program, PassPlan plan,
           RowBlocking blocking)
      : Nest(a, program, std::move(plan),
             {.rows = program.rows != 1,
              .columns = !blocking.unrolled,
              .revisits_rows = false}),
        blocking_(blocking),
        all_streams_(program.streams.size()) {
    std::iota(all_streams_.begin(), all_streams_.end(), 0);
    evaluator.OnRareReduction(
        [this](int reduction, std::span<const Slot> heads) {
          EmitPass(PlanRarePass(this->program, reduction), heads);
        });
  }

  void Emit() {
    routine.ReturnUnlessPositive(streams.CellOf(program.rows));
    if (plan.line_stores.empty()) {
      routine.ReturnUnlessPositive(streams.CellOf(program.columns));
    }
    streams.ForEachBatch([this] { EmitBatch(); });
    routine.Emit();
  }

 private:
  void EmitBatch() {
    const Slot origin;
    evaluator.Hoist(plan.roots, ir::kUniform, {&origin, 1});
    streams.FirstRow(all_streams_);
    if (program.rows == 1) return EmitBlock(1);

    const int shared_vectors = a.vector_registers() / 4;
    if (blocking_.unrolled &&
        program.columns.literal <= int64_t{shared_vectors} * a.lanes()) {
      Run({program.columns.literal, shared_vectors}, routine, vectors,
          [this](std::span<const Slot> slots) {
            evaluator.Hoist(plan.roots, ir::kByColumn, slots);
          });
    }
    if (blocking_.rows > 1) EmitRowLoop(blocking_.rows);
    EmitRowLoop(1);
  }

  void EmitRowLoop(int rows) {
    streams.ForRows(streams.CellOf(program.rows), rows, rows - 1, [&] {
      EmitBlock(rows);
      streams.NextRows(all_streams_, rows);
    });
  }

  void EmitBlock(int rows) {
    const Evaluator::Scope scope(evaluator);
    streams.PickRows(all_streams_);
    std::vector<Slot> heads(rows);
    for (int row = 0; row < rows; ++row) heads[row].row = row;
    for (const Pass& pass : plan.passes) {
      EmitPass(pass, heads);
      if (!blocking_.unrolled) SetStashed(pass, true);
    }
    evaluator.Store(plan.line_stores, heads);
    for (const Pass& pass : plan.passes) SetStashed(pass, false);
  }

  void EmitPass(const Pass& pass, std::span<const Slot> heads) {
    evaluator.Hoist(pass.roots, ir::kByRow, heads);
    const int rows = static_cast<int>(heads.size());
    Sweep sweep = {streams.CellOf(pass.length),
                   GroupSize(a, program, pass, blocking_, rows),
                   streams.column()};
    sweep.masks_tail = masks_tail;
    const std::optional<int> aligned = StreamToAlign(a, program, plan);
    if (aligned && IsPlain(program, program.streams[*aligned]) &&
        sweep.columns.kind != Cell::Kind::kStack) {
      sweep.aligned_with = streams.Pointer(*aligned);
    }
    // Written out, a chain may load its first term after a stash replaced it.
    const bool in_variables = HasLoop(sweep, a.lanes()) ||
                              (!blocking_.unrolled && !pass.stashes.empty());
    std::vector<Accumulator> accumulators = MakeAccumulators(
        pass, rows, sweep.group_size,
        in_variables
            ? Accumulator::kInLoop
            : CeilDiv(static_cast<int>(sweep.columns.value), a.lanes()));
    if (in_variables && program.max_columns > math::kLongestSum) {
      SumInBlocks(accumulators, sweep);
    }

    // The edges are loaded first and stored last, so they may overlap the rest.
    std::vector<Slot> edges;
    if (sweep.aligned_with) {
      edges = Edges(sweep.columns, a.lanes());
      evaluator.Compute(pass.roots, edges);
      Accumulate(pass, 1, edges, accumulators);
    }
    Run(sweep, routine, vectors, [&](std::span<const Slot> columns) {
      EmitGroup(pass, rows, columns, accumulators);
    });
    evaluator.Store(pass.stores, edges);

    const std::vector<Reg> totals =
        Accumulator::TotalsAcrossLanes(accumulators);
    for (size_t i = 0; i < totals.size(); ++i) {
      evaluator.Set(pass.reductions[i / rows], heads[i % rows], totals[i]);
    }
  }

  // For a row that may be long.
  void SumInBlocks(std::vector<Accumulator>& accumulators, Sweep& sweep) {
    const std::vector<Accumulator*> sums = StartBlocks(accumulators);
    if (sums.empty()) return;
    const int round =
        static_cast<int>(std::bit_ceil<unsigned>(sweep.group_size * a.lanes()));
    sweep.after_round = [this, sums, round] {
      routine.IfNoBits(streams.column(), math::kLongestSum - round, [&] {
        for (Accumulator* sum : sums) sum->EndBlock();
      });
    };
  }

  void Accumulate(const Pass& pass, int rows, std::span<const Slot> slots,
                  std::vector<Accumulator>& accumulators) {
    for (const Slot& slot : slots) {
      for (size_t i = 0; i < pass.reductions.size(); ++i) {
        accumulators[i * rows + slot.row].Add(TermOf(pass.reductions[i], slot));
      }
    }
  }

  void EmitGroup(const Pass& pass, int rows, std::span<const Slot> columns,
                 std::vector<Accumulator>& accumulators) {
    std::optional<Evaluator::Scope> scope;
    if (!blocking_.unrolled) scope.emplace(evaluator);
    std::vector<Slot> slots;
    slots.reserve(rows * columns.size());
    for (int row = 0; row < rows; ++row) {
      for (const Slot& column : columns) slots.emplace_back(column).row = row;
    }
    // A light pass runs fastest one vector at a time, as loads and stores then
    // alternate. A vector that overlaps another must go together with it.
    for (auto first = slots.begin(); first != slots.end();) {
      const auto last =
          !IsLight(pass)
              ? slots.end()
              : std::find_if(first + 1, slots.end(), [](const Slot& slot) {
                  return slot.piece.repeated == 0;
                });
      const std::span<const Slot> together(std::exchange(first, last), last);
      evaluator.Compute(pass.roots, together);
      Accumulate(pass, rows, together, accumulators);
      if (!blocking_.unrolled) Stash(pass, together);
      evaluator.Store(pass.stores, together);
    }
  }

  const RowBlocking blocking_;
  std::vector<int> all_streams_;
};

}  // namespace

void EmitRows(Assembler& a, const ir::Program& program) {
  PassPlan plan = PlanPasses(program);
  const RowBlocking blocking = ChooseRowBlocking(a, program, plan);
  RowsNest(a, program, std::move(plan), blocking).Emit();
}

}  // namespace jitkern::gen
