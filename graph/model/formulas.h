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

// What a cast to `dtype` makes of `x`.
gen::Value RoundedTo(DType dtype, gen::Value x);

// An elementwise node, on numbers in place of its inputs.
double Fold(const Node& node, std::span<const double> numbers);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_FORMULAS_H_
