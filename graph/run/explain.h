// A plan, for people to read.
#ifndef JITKERN_GRAPH_RUN_EXPLAIN_H_
#define JITKERN_GRAPH_RUN_EXPLAIN_H_

#include <string>

#include "graph/run/plan.h"

namespace jitkern::graph {

std::string Explain(const Plan& plan);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_EXPLAIN_H_
