#include "gen/loops/sweep.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "jit/base/index_range.h"

namespace jitkern::gen {
namespace {

std::vector<Slot> WholeVectors(Cell counter, int count, int lanes) {
  std::vector<Slot> slots(count);
  for (int i = 0; i < count; ++i) slots[i] = {0, counter, i * lanes, {lanes}};
  return slots;
}

// Writes out `columns` columns as groups of about equal size.
void RunUnrolled(const Sweep& sweep, int columns, const Assembler& a,
                 const GroupBody& body) {
  const int lanes = a.lanes();
  const int tail = columns % lanes;
  std::vector<Slot> slots = WholeVectors(sweep.counter, columns / lanes, lanes);
  int group_size = sweep.group_size;
  // Without masks, a tail that no single move covers is cheaper to overlap.
  if ((!a.avx512() || sweep.overlaps_tail) &&
      std::popcount(static_cast<unsigned>(tail)) > 1 && !slots.empty()) {
    slots.push_back({0, sweep.counter, columns - lanes, {lanes, lanes - tail}});
    group_size = std::max(group_size, 2);
  } else if (tail > 0) {
    slots.push_back({0, sweep.counter, columns - tail, {tail}});
  }
  if (slots.empty()) return;
  ForEachPart({0, std::ssize(slots)}, group_size, [&](IndexRange group) {
    body(std::span(slots).subspan(group.start, group.size));
  });
}

void RunDynamicTail(const Sweep& sweep, Routine& routine, Vectors& vectors,
                    const GroupBody& body) {
  const auto run = [&](int lanes) {
    const Slot slot = {0, sweep.counter, 0, {lanes}};
    body({&slot, 1});
  };
  const auto run_groups = [&](int size) {
    routine.Loop({sweep.counter, sweep.columns, size * vectors.lanes()}, [&] {
      body(WholeVectors(sweep.counter, size, vectors.lanes()));
    });
  };
  if (sweep.tail_group_size > 1) run_groups(sweep.tail_group_size);
  if (sweep.group_size > 1) run_groups(1);
  if (sweep.aligned_with) return;
  routine.IfLess(sweep.counter, sweep.columns, [&] {
    if (sweep.masks_tail) {
      vectors.SetTailMask(sweep.counter, sweep.columns);
      return run(Piece::kMasked);
    }
    for (int lanes = vectors.lanes() / 2; lanes > 0; lanes /= 2) {
      routine.IfAnyBits(sweep.columns, lanes, [&] {
        run(lanes);
        routine.Add(sweep.counter, lanes);
      });
    }
  });
}

// Sets the counter to 0, or to the first aligned column from 1 to lanes.
void Start(const Sweep& sweep, Routine& routine) {
  routine.Set(sweep.counter, sweep.aligned_with.value_or(0));
  if (!sweep.aligned_with) return;
  routine.Scalar([&a = routine.assembler(), counter = sweep.counter.reg()] {
    a.or_(counter, -a.vector_bytes());
    a.sar(counter, std::countr_zero<unsigned>(a.element_bytes()));
    a.neg(counter);
  });
}

// Of a literal number of columns, those that are not left to the edges.
int64_t Covered(const Sweep& sweep, int lanes) {
  const int64_t columns = sweep.columns.value;
  return sweep.aligned_with ? (columns - lanes) / lanes * lanes : columns;
}

// A tail stays with a whole vector, since a lone vector is bound by latency.
int64_t Rounds(const Sweep& sweep, int lanes) {
  const int64_t columns = Covered(sweep, lanes);
  const int step = sweep.group_size * lanes;
  return (columns - (columns % step == 0 ? 0 : lanes)) / step;
}

}  // namespace

std::vector<Slot> Edges(Cell columns, int lanes) {
  std::vector<Slot> edges = WholeVectors(0, 1, lanes);
  if (!columns.is_literal()) {
    edges.push_back({0, columns, -lanes, {lanes}});
    return edges;
  }
  // A fixed count of aligned vectors may end this far short of the last column.
  const int end = static_cast<int>(columns.value);
  const int gap = end % lanes + lanes - 1;
  if (gap > lanes) edges.push_back({0, 0, end - 2 * lanes, {lanes}});
  edges.push_back({0, 0, end - lanes, {lanes}});
  return edges;
}

bool HasLoop(const Sweep& sweep, int lanes) {
  return !sweep.columns.is_literal() ||
         (!sweep.counter.is_literal() && Rounds(sweep, lanes) >= 2);
}

void Run(const Sweep& sweep, Routine& routine, Vectors& vectors,
         const GroupBody& body) {
  const Assembler& a = routine.assembler();
  const int lanes = a.lanes();
  const int step = sweep.group_size * lanes;
  const auto loop_until = [&](Cell end) {
    routine.Loop({.counter = sweep.counter,
                  .end = end,
                  .step = step,
                  .runs_once = end.is_literal()},
                 [&] {
                   body(WholeVectors(sweep.counter, sweep.group_size, lanes));
                   if (sweep.after_round) sweep.after_round();
                 });
  };
  const bool loops = HasLoop(sweep, lanes);
  if (!loops && !sweep.aligned_with) {
    Sweep straight = sweep;
    straight.counter = 0;
    return RunUnrolled(straight, static_cast<int>(sweep.columns.value), a,
                       body);
  }
  Start(sweep, routine);
  if (!sweep.columns.is_literal()) {
    loop_until(sweep.columns);
    return RunDynamicTail(sweep, routine, vectors, body);
  }
  const int64_t looped = loops ? Rounds(sweep, lanes) * step : 0;
  const int latest_start = sweep.aligned_with ? lanes : 0;
  if (loops) loop_until(looped + latest_start);
  RunUnrolled(sweep, static_cast<int>(Covered(sweep, lanes) - looped), a, body);
}

}  // namespace jitkern::gen
