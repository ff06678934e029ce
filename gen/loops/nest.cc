#include "gen/loops/nest.h"

#include <algorithm>
#include <utility>

#include "gen/loops/blocking.h"

namespace jitkern::gen {

Nest::Nest(Assembler& a, const ir::Program& program, PassPlan plan,
           Streams::Loops loops)
    : a(a),
      program(program),
      plan(std::move(plan)),
      masks_tail(a.avx512() &&
                 std::ranges::all_of(program.streams,
                                     [&program](const ir::Stream& stream) {
                                       return !stream.by_column() ||
                                              IsPlain(program, stream);
                                     })),
      routine(a),
      vectors(routine),
      streams(routine, program, loops),
      evaluator(program, streams, vectors) {}

std::vector<Accumulator> Nest::MakeAccumulators(const Pass& pass, int lines,
                                                int max_chains, int terms) {
  std::vector<Accumulator> accumulators;
  accumulators.reserve(pass.reductions.size() * lines);
  for (const int reduction : pass.reductions) {
    const int chains = std::min(ChainCount(pass, lines), max_chains);
    for (int line = 0; line < lines; ++line) {
      accumulators.emplace_back(vectors, program.nodes[reduction].op, chains,
                                terms);
    }
  }
  return accumulators;
}

std::vector<Accumulator*> Nest::StartBlocks(
    std::vector<Accumulator>& accumulators) {
  std::vector<Accumulator*> sums;
  for (Accumulator& accumulator : accumulators) {
    if (accumulator.StartBlocks()) sums.push_back(&accumulator);
  }
  return sums;
}

Accumulator::Term Nest::TermOf(int reduction, const Slot& slot) const {
  const auto [value, factor] = TermOperands(program, reduction);
  return {evaluator.Get(value, slot),
          factor == ir::kAbsent ? kNoReg : evaluator.Get(factor, slot),
          slot.piece};
}

void Nest::Stash(const Pass& pass, std::span<const Slot> slots) {
  if (pass.stashes.empty()) return;
  std::vector<ir::Store> stores;
  stores.reserve(pass.stashes.size());
  for (const int node : pass.stashes) {
    stores.push_back({program.nodes[node].stream, 0, node});
  }
  evaluator.Store(stores, slots);
}

void Nest::SetStashed(const Pass& pass, bool stashed) {
  for (const int node : pass.stashes) evaluator.SetStashed(node, stashed);
}

}  // namespace jitkern::gen
