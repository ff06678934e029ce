#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "gen/loops/nest.h"
#include "gen/loops/skeletons.h"
#include "jit/arithmetic.h"
#include "jit/math/basic.h"

namespace jitkern::gen {
namespace {

using ir::Op;

int Tune(const char* name, int value) {
  const char* text = getenv(name);
  return text ? atoi(text) : value;
}

// Enough independent steps to keep two pipes of latency four busy.
constexpr int kChains = 8;

struct Blocking {
  int rows = 1;           // worked on together
  bool unrolled = false;  // no column loops, and values stay in registers
};

// Whether moving its data takes longer than its arithmetic.
bool IsLight(const Pass& pass) { return pass.cost <= Tune("LC", 7); }

// Rows can share a block if they are independent and a known distance apart.
bool CanInterleaveRows(const ir::Program& program) {
  return std::ranges::all_of(program.streams, [](const ir::Stream& stream) {
    return stream.row_picker == ir::kAbsent && stream.row_stride.is_literal() &&
           std::abs(stream.row_stride.literal) < (1 << 20);
  });
}

Blocking ChooseBlocking(const Assembler& a, const ir::Program& program,
                        const PassPlan& plan) {
  if (!program.columns.is_literal()) return {};
  const int64_t vectors = CeilDiv(program.columns.literal, a.lanes());
  const int cost = std::max(plan.cost, 1);
  Blocking blocking;
  blocking.unrolled =
      vectors <= Tune("UV", 16) && vectors * cost <= Tune("UC", 500);
  if (program.rows == 1 || vectors == 0 || !CanInterleaveRows(program)) {
    return blocking;
  }
  // A reduction leaves the pipes idle while its lanes are combined and the
  // row's constants are worked out, unless other rows fill them.
  const bool reduces =
      !plan.passes.empty() && !plan.passes[0].reductions.empty();
  const int64_t wanted = !reduces            ? kChains / vectors
                         : blocking.unrolled ? Tune("RU", 32) / vectors
                                             : Tune("RL", 256) / vectors;
  const int64_t affordable =
      Tune("RC", 1000) / (blocking.unrolled ? vectors * cost : cost * 2);
  blocking.rows = static_cast<int>(std::bit_floor<uint64_t>(
      std::clamp<int64_t>(std::min(wanted, affordable), 1, Tune("RM", 4))));
  return blocking;
}

class RowsNest : Nest {
 public:
  RowsNest(Assembler& a, const ir::Program& program, PassPlan plan,
           Blocking blocking)
      : Nest(a, program, std::move(plan),
             {.rows = program.rows != 1,
              .columns = !blocking.unrolled,
              .revisits_rows = false}),
        blocking_(blocking),
        all_streams_(program.streams.size()) {
    std::iota(all_streams_.begin(), all_streams_.end(), 0);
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
    routine.Loop(streams.row(), streams.CellOf(program.rows), rows, false, [&] {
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
      evaluator.Hoist(pass.roots, ir::kByRow, heads);
      EmitPass(pass, heads);
      if (!blocking_.unrolled) SetStashed(pass, true);
    }
    evaluator.Store(plan.line_stores, heads);
    for (const Pass& pass : plan.passes) SetStashed(pass, false);
  }

  // The vectors of each row that a pass takes at a time.
  int GroupSize(const Pass& pass, int rows) const {
    const int in_flight = IsLight(pass) ? Tune("G0", kChains)
                          : pass.cost <= 200
                              ? Tune("G1", a.vector_registers() / 3)
                          : pass.cost <= 600 ? 2
                                             : 1;
    return std::max(in_flight / rows, 1);
  }

  void EmitPass(const Pass& pass, const std::vector<Slot>& heads) {
    const int rows = static_cast<int>(heads.size());
    Sweep sweep = {streams.CellOf(pass.length), GroupSize(pass, rows),
                   streams.column()};
    std::vector<Accumulator> accumulators;  // by reduction, then by row
    const int count = static_cast<int>(pass.reductions.size()) * rows;
    accumulators.reserve(count);
    for (int i = 0; i < count; ++i) {
      // A long pass has other work to hide the latency of a chain behind.
      const int chains =
          std::min(kChains / count, Tune("CH", 24) / pass.cost / rows);
      accumulators.emplace_back(
          vectors, program.nodes[pass.reductions[i / rows]].op,
          std::clamp(chains, 1, sweep.group_size), !blocking_.unrolled);
    }
    std::vector<Reg> drained;
    if (!sweep.columns.is_literal() && count > 0) {
      for (const Accumulator& accumulator : accumulators) {
        drained.push_back(
            vectors.Variable(vectors.Constant(accumulator.identity())));
      }
      const int round = static_cast<int>(
          std::bit_ceil<unsigned>(sweep.group_size * a.lanes()));
      sweep.after_round = [&, round] {
        routine.IfNoBits(sweep.counter, math::kLongestSum - round, [&] {
          for (int i = 0; i < count; ++i) accumulators[i].Drain(drained[i]);
        });
      };
    }

    Run(sweep, routine, vectors, [&](std::span<const Slot> columns) {
      EmitGroup(pass, rows, columns, accumulators);
    });

    std::vector<Reg> totals(count);
    for (int i = 0; i < count; ++i) {
      totals[i] = accumulators[i].Total();
      if (!drained.empty()) {
        totals[i] = accumulators[i].Combine(totals[i], drained[i]);
      }
    }
    for (int bytes = a.vector_bytes() / 2; bytes >= a.element_bytes();
         bytes /= 2) {
      for (int i = 0; i < count; ++i) {
        totals[i] = accumulators[i].Combine(
            totals[i], vectors.SwapNeighbours(totals[i], bytes));
      }
    }
    for (int i = 0; i < count; ++i) {
      evaluator.Set(pass.reductions[i / rows], heads[i % rows], totals[i]);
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
    const std::vector<int> inputs = Inputs(pass);
    for (auto first = slots.begin(); first != slots.end();) {
      const auto last =
          !IsLight(pass)
              ? slots.end()
              : std::find_if(first + 1, slots.end(), [](const Slot& slot) {
                  return slot.piece.repeated == 0;
                });
      const std::span<const Slot> together(std::exchange(first, last), last);
      evaluator.Compute(inputs, together);
      for (const Slot& slot : together) {
        for (size_t i = 0; i < pass.reductions.size(); ++i) {
          accumulators[i * rows + slot.row].Add(
              TermOf(pass.reductions[i], slot));
        }
      }
      if (!blocking_.unrolled) Stash(pass, together);
      evaluator.Store(pass.stores, together);
    }
  }

  const Blocking blocking_;
  std::vector<int> all_streams_;
};

}  // namespace

void EmitRows(Assembler& a, const ir::Program& program) {
  PassPlan plan = PlanPasses(program);
  const Blocking blocking = ChooseBlocking(a, program, plan);
  RowsNest(a, program, std::move(plan), blocking).Emit();
}

}  // namespace jitkern::gen
