#include "graph/compile/stash.h"

#include <algorithm>
#include <climits>
#include <utility>

namespace jitkern::graph {
namespace {

using ir::kAbsent;

// Costs in instructions, from which a store and a load beat recomputing.
constexpr int kMinCostForFreeSlot = 5;
constexpr int kMinCostForNewSlot = 10;
constexpr int kDivisionCost = 6;

// The passes that read a node, if each value is computed once.
struct Reads {
  void Add(int pass) {
    first = std::min(first, pass);
    last = std::max(last, pass);
  }
  bool any() const { return last >= 0; }

  int first = INT_MAX;
  int last = -1;
};

bool VariesByColumn(const ir::Node& node) {
  return (node.variance & ir::kByColumn) != 0;
}

// `computed_last(id, reads)` gives the last pass that computes a node.
template <class ComputedLast>
std::vector<Reads> FindReads(const ir::Program& program,
                             ComputedLast computed_last) {
  std::vector<Reads> reads(program.nodes.size());
  int last_pass = 0;
  for (const ir::Store& store : program.stores) {
    last_pass = std::max(last_pass, program.nodes[store.node].stage);
  }
  for (const ir::Store& store : program.stores) {
    reads[store.node].Add(last_pass);
  }
  for (int id = static_cast<int>(reads.size()) - 1; id >= 0; --id) {
    const ir::Node& node = program.nodes[id];
    if (!reads[id].any()) continue;
    for (const int input : node.inputs) {
      if (input == kAbsent) break;
      if (IsReduction(node.op)) {
        reads[input].Add(node.stage - 1);
      } else {
        reads[input].Add(reads[id].first);
        reads[input].Add(computed_last(id, reads[id]));
      }
    }
  }
  return reads;
}

// The nodes that vary by column, are read by several passes, and cost at least
// `min_cost` to compute.
std::vector<bool> ChooseStashes(const ir::Program& program, int min_cost) {
  const std::vector<Reads> reads =
      FindReads(program, [](int, const Reads& own) { return own.first; });
  std::vector<bool> chosen(reads.size());
  std::vector<int> cost(reads.size());
  for (int id = 0; id < std::ssize(reads); ++id) {
    const ir::Node& node = program.nodes[id];
    if (!VariesByColumn(node) || !reads[id].any()) continue;
    const bool divides = node.op == ir::Op::kDiv || node.op == ir::Op::kSqrt;
    cost[id] = divides ? kDivisionCost : 1;
    for (const int input : node.inputs) {
      if (input != kAbsent) cost[id] += cost[input];
    }
    cost[id] = std::min(cost[id], min_cost);
    chosen[id] = cost[id] == min_cost && reads[id].last > reads[id].first;
    if (chosen[id]) cost[id] = 1;
  }
  return chosen;
}

}  // namespace

Stashes PlanStashes(const ir::Program& program, int free_slots) {
  const std::vector<bool> chosen = ChooseStashes(
      program, free_slots > 0 ? kMinCostForFreeSlot : kMinCostForNewSlot);
  const std::vector<Reads> reads =
      FindReads(program, [&chosen](int id, const Reads& own) {
        return chosen[id] ? own.first : own.last;
      });
  Stashes plan;
  int last_load = 0;
  for (int id = 0; id < std::ssize(reads); ++id) {
    const ir::Node& node = program.nodes[id];
    if (chosen[id]) plan.stashes.push_back({id, reads[id].first, 0});
    if (node.op == ir::Op::kLoad && VariesByColumn(node) &&
        program.streams[node.stream].by_row()) {
      last_load = std::max(last_load, reads[id].last);
    }
  }

  // A pass loads a point before it stores it, so it may refill a slot that it
  // is the last to read.
  std::vector<Stashes::Stash*> by_pass;
  for (Stashes::Stash& stash : plan.stashes) by_pass.push_back(&stash);
  std::ranges::sort(by_pass, {}, [](const Stashes::Stash* stash) {
    return std::pair(stash->pass, stash->node);
  });
  std::vector<int> read_until;  // by slot
  for (Stashes::Stash* stash : by_pass) {
    stash->slot = static_cast<int>(
        std::ranges::find_if(
            read_until, [stash](int pass) { return pass <= stash->pass; }) -
        read_until.begin());
    if (stash->slot == std::ssize(read_until)) {
      read_until.emplace_back();
      plan.loads_after_write.push_back(last_load > stash->pass);
    }
    read_until[stash->slot] = reads[stash->node].last;
  }
  return plan;
}

void InsertStashes(const Stashes& plan, const std::vector<int>& streams,
                   ir::Program& program) {
  if (plan.stashes.empty()) return;
  std::vector<ir::Node> nodes;
  nodes.reserve(program.nodes.size() + plan.stashes.size());
  std::vector<int> moved_to(program.nodes.size());
  auto stash = plan.stashes.begin();
  for (int id = 0; id < std::ssize(moved_to); ++id) {
    ir::Node node = program.nodes[id];
    for (int& input : node.inputs) {
      if (input == kAbsent) break;
      input = moved_to[input];
      node.stage = std::max(node.stage, nodes[input].stage);
      if (IsReduction(node.op)) continue;
      node.variance =
          static_cast<ir::Variance>(node.variance | nodes[input].variance);
    }
    nodes.push_back(node);
    if (stash != plan.stashes.end() && stash->node == id) {
      ir::Node kept = {.op = ir::Op::kStash,
                       .stream = streams[stash->slot],
                       .variance = ir::kByBoth,
                       .stage = stash->pass};
      kept.inputs[0] = static_cast<int>(nodes.size()) - 1;
      nodes.push_back(kept);
      ++stash;
    }
    moved_to[id] = static_cast<int>(nodes.size()) - 1;
  }
  for (ir::Store& store : program.stores) store.node = moved_to[store.node];
  program.nodes = std::move(nodes);
}

}  // namespace jitkern::graph
