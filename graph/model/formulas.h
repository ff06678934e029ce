// What each node computes, in the IR.
#ifndef JITKERN_GRAPH_MODEL_FORMULAS_H_
#define JITKERN_GRAPH_MODEL_FORMULAS_H_

#include <span>

#include "gen/ir/builder.h"
#include "graph/model/node.h"

namespace jitkern::graph {

// An elementwise or row-wise node, given the values of its inputs.
gen::Value Formula(const Node& node, std::span<const gen::Value> inputs);

// `yes` where the comparison `op` of a and b holds, and `no` elsewhere.
gen::Value Compare(Opcode op, gen::Value a, gen::Value b, gen::Value yes,
                   gen::Value no);

// An elementwise node whose inputs, in `nodes`, are all numbers.
double Fold(const Node& node, std::span<const Node> nodes);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_FORMULAS_H_
