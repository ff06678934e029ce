// A line is the row, or the column, that reductions run along. Nothing can use
// a reduction before its whole line is read, so a program makes several passes.
#ifndef JITKERN_GEN_IR_PASSES_H_
#define JITKERN_GEN_IR_PASSES_H_

#include <array>
#include <vector>

#include "jit/ir/program.h"

namespace jitkern::gen {

struct Pass {
  ir::Integer length;  // how much of the line it covers
  std::vector<int> reductions = {};
  std::vector<int> stashes = {};
  std::vector<ir::Store> stores = {};
  std::vector<int> roots = {};  // the nodes that it evaluates at each point
  int cost = 0;                 // about its instructions for one vector
  int accumulators = 0;  // the registers that its reductions need for one line
};

struct PassPlan {
  // Only the last has stores, so that inputs stay intact for the others.
  std::vector<Pass> passes;
  std::vector<ir::Store> line_stores;  // of one value a line, after the passes
  std::vector<int> roots;              // all stored nodes
  int cost = 0;
};

// The reduction's input or, if it sums a product, the two factors.
std::array<int, 2> TermOperands(const ir::Program& program, int reduction);

PassPlan PlanPasses(const ir::Program& program);

// The pass of a rare reduction, which is in no plan.
Pass PlanRarePass(const ir::Program& program, int reduction);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_IR_PASSES_H_
