// Images have their channels last within a model, and are planes in its
// outputs.
#ifndef JITKERN_GRAPH_REWRITE_OUTPUT_PLANES_H_
#define JITKERN_GRAPH_REWRITE_OUTPUT_PLANES_H_

#include <span>

#include "graph/model/model.h"

namespace jitkern::graph {

// A convolution that only an output reads, perhaps through elementwise nodes,
// then writes planes, which it does while each tile is in the cache.
void WriteOutputsAsPlanes(Model& model, std::span<int> outputs);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_REWRITE_OUTPUT_PLANES_H_
