#include "gen/ir/passes.h"

#include <algorithm>

namespace jitkern::gen {
namespace {

// Each holds registers for as long as its pass runs.
constexpr size_t kMaxReductionsInPass = 4;
// Two overlapping vectors go down the columns together, and twice this many
// must leave AVX2 the allocator's working registers.
constexpr int kMaxAccumulatorsInPass = 6;

int AccumulatorCount(const ir::Node& reduction) {
  return reduction.op == ir::Op::kMaxOf ? 2 : 1;
}

void AddReduction(const ir::Program& program, int id, Pass& pass) {
  pass.reductions.push_back(id);
  pass.accumulators += AccumulatorCount(program.nodes[id]);
  for (const int operand : TermOperands(program, id)) {
    if (operand != ir::kAbsent) pass.roots.push_back(operand);
  }
}

// Stashes go to the last pass of their stage: they may overwrite an input that
// the stage's other passes read.
void AddStage(const ir::Program& program, const std::vector<int>& reductions,
              const std::vector<int>& stashes, ir::Integer length,
              std::vector<Pass>& passes) {
  const size_t first = passes.size();
  for (const int id : reductions) {
    const ir::Node& node = program.nodes[id];
    if (passes.size() == first || passes.back().length != node.integer ||
        passes.back().reductions.size() == kMaxReductionsInPass ||
        passes.back().accumulators + AccumulatorCount(node) >
            kMaxAccumulatorsInPass) {
      passes.push_back({node.integer});
    }
    AddReduction(program, id, passes.back());
  }
  if (stashes.empty()) return;
  if (passes.back().length != length) passes.push_back({length});
  passes.back().stashes = stashes;
  passes.back().roots.insert(passes.back().roots.end(), stashes.begin(),
                             stashes.end());
}

int Cost(const ir::Program& program, const Pass& pass, int stage) {
  const auto is_free = [&](int id) {
    const ir::Node& node = program.nodes[id];
    return (node.variance & program.reduced) == 0 ||
           (node.op == ir::Op::kStash && node.stage < stage);
  };
  return static_cast<int>(
      UsualDependencies(program, pass.roots, is_free).size() +
      pass.reductions.size() + pass.stores.size());
}

}  // namespace

std::array<int, 2> TermOperands(const ir::Program& program, int reduction) {
  const ir::Node& node = program.nodes[reduction];
  const ir::Node& input = program.nodes[node.inputs[0]];
  if (node.op == ir::Op::kSumOf && input.op == ir::Op::kMul) {
    return {input.inputs[0], input.inputs[1]};
  }
  return {node.inputs[0], ir::kAbsent};
}

PassPlan PlanPasses(const ir::Program& program) {
  PassPlan plan;
  Pass last = {program.reduced == ir::kByRow ? program.rows : program.columns};
  int last_stage = 0;
  for (const ir::Store& store : program.stores) {
    plan.roots.push_back(store.node);
    last_stage = std::max(last_stage, program.nodes[store.node].stage);
    if (IsLineStore(program, store)) {
      plan.line_stores.push_back(store);
    } else {
      last.stores.push_back(store);
      last.roots.push_back(store.node);
    }
  }

  // A rare side may read an input, which the last pass may overwrite.
  for (const int id : UsualDependencies(program, NodesOf(plan.line_stores))) {
    const ir::Node& node = program.nodes[id];
    if (node.op == ir::Op::kIfUsuallyLess &&
        (node.variance & program.reduced) == 0) {
      last.roots.push_back(id);
    }
  }

  std::vector<std::vector<int>> reductions(last_stage);
  std::vector<std::vector<int>> stashes(last_stage + 1);
  for (const int id : Dependencies(program, plan.roots)) {
    const ir::Node& node = program.nodes[id];
    if (IsReduction(node.op) && !IsRareReduction(node)) {
      reductions[node.stage - 1].push_back(id);
    }
    if (node.op == ir::Op::kStash) stashes[node.stage].push_back(id);
  }
  for (int stage = 0; stage <= last_stage; ++stage) {
    const size_t first = plan.passes.size();
    if (stage < last_stage) {
      AddStage(program, reductions[stage], stashes[stage], last.length,
               plan.passes);
    } else if (!last.stores.empty()) {
      plan.passes.push_back(last);
    }
    for (size_t i = first; i < plan.passes.size(); ++i) {
      plan.cost += plan.passes[i].cost = Cost(program, plan.passes[i], stage);
    }
  }
  return plan;
}

Pass PlanRarePass(const ir::Program& program, int reduction) {
  const ir::Node& node = program.nodes[reduction];
  Pass pass = {node.integer};
  AddReduction(program, reduction, pass);
  pass.cost = Cost(program, pass, node.stage);
  return pass;
}

}  // namespace jitkern::gen
