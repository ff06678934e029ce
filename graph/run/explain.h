// A plan, for people to read.
#ifndef JITKERN_GRAPH_RUN_EXPLAIN_H_
#define JITKERN_GRAPH_RUN_EXPLAIN_H_

#include <string>

#include "graph/run/plan.h"

namespace jitkern::graph {

// A symbol reads as the input and the axis that give its size: "x.0".
std::string SizeText(const Plan& plan, int64_t size);

std::string Explain(const Plan& plan);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_EXPLAIN_H_
