#include "gen/loops/nest.h"

#include <algorithm>
#include <array>
#include <utility>

#include "gen/loops/blocking.h"

namespace jitkern::gen {
namespace {

// The reduction's input or, if it sums a product, the two factors.
std::array<int, 2> Operands(const ir::Program& program, int reduction) {
  const ir::Node& node = program.nodes[reduction];
  const ir::Node& input = program.nodes[node.inputs[0]];
  if (node.op == ir::Op::kSumOf && input.op == ir::Op::kMul) {
    return {input.inputs[0], input.inputs[1]};
  }
  return {node.inputs[0], ir::kAbsent};
}

}  // namespace

Nest::Nest(Assembler& a, const ir::Program& program, PassPlan plan,
           Streams::Loops loops)
    : a(a),
      program(program),
      plan(std::move(plan)),
      routine(a),
      vectors(routine),
      streams(routine, program, loops),
      evaluator(program, streams, vectors) {}

std::vector<Accumulator> Nest::MakeAccumulators(const Pass& pass, int lines,
                                                int most_chains, int terms) {
  std::vector<Accumulator> accumulators;
  accumulators.reserve(pass.reductions.size() * lines);
  for (const int reduction : pass.reductions) {
    const int chains = std::min(ChainCount(pass, lines), most_chains);
    for (int line = 0; line < lines; ++line) {
      accumulators.emplace_back(vectors, program.nodes[reduction].op, chains,
                                terms);
    }
  }
  return accumulators;
}

std::vector<int> Nest::Inputs(const Pass& pass) const {
  std::vector<int> roots = NodesOf(pass.stores);
  roots.insert(roots.end(), pass.stashes.begin(), pass.stashes.end());
  for (const int reduction : pass.reductions) {
    for (const int operand : Operands(program, reduction)) {
      if (operand != ir::kAbsent) roots.push_back(operand);
    }
  }
  return roots;
}

Accumulator::Term Nest::TermOf(int reduction, const Slot& slot) const {
  const auto [value, factor] = Operands(program, reduction);
  return {evaluator.Get(value, slot),
          factor == ir::kAbsent ? kNoReg : evaluator.Get(factor, slot),
          slot.piece};
}

void Nest::Stash(const Pass& pass, std::span<const Slot> slots) {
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
