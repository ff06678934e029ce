// Adds the nodes that fuse: elementwise ones, reductions and row formulas.
#ifndef JITKERN_GRAPH_MODEL_FUSABLE_H_
#define JITKERN_GRAPH_MODEL_FUSABLE_H_

#include <utility>
#include <vector>

#include "graph/model/model.h"

namespace jitkern::graph {

// Infers its type; a cast brings its own dtype. Gives a simpler node where
// there is one: a folded constant, or the kernel that it completes.
int AddFusable(Model& model, Node node);

inline int AddFusable(Model& model, Opcode op, std::vector<int> inputs) {
  return AddFusable(model, {op, std::move(inputs)});
}

int AddRowFormula(Model& model, KernelType type, std::vector<int> inputs);
int Activate(Model& model, KernelType type, int x);
// An explicit one, which rounds.
int Cast(Model& model, int x, DType dtype);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_FUSABLE_H_
