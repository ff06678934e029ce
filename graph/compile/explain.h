// A plan, for people to read.
#ifndef JITKERN_GRAPH_COMPILE_EXPLAIN_H_
#define JITKERN_GRAPH_COMPILE_EXPLAIN_H_

#include <string>

#include "graph/compile/fusion.h"
#include "graph/compile/plan.h"

namespace jitkern::graph {

// A line for each of its nodes.
std::string DescribeGroup(const Fusion& fusion, const Group& group);

std::string Explain(const Plan& plan);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_EXPLAIN_H_
