// What Compile does to a whole graph, so that it has less arithmetic.
#ifndef JITKERN_GRAPH_REWRITE_REWRITE_H_
#define JITKERN_GRAPH_REWRITE_REWRITE_H_

#include "graph/model/model.h"
#include "jitkern/graph.h"

namespace jitkern::graph {

// The model's outputs then all have their nodes, of which none is a number.
void Rewrite(Model& model, const CompileOptions& options);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_REWRITE_REWRITE_H_
