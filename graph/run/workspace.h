// A workspace holds a table of its buffers' addresses, scratch and the buffers.
#ifndef JITKERN_GRAPH_RUN_WORKSPACE_H_
#define JITKERN_GRAPH_RUN_WORKSPACE_H_

#include <cstddef>

#include "graph/run/plan.h"

namespace jitkern::graph {

// Returns the size. If `memory` is not null, points the frame into it.
size_t LayOut(const Plan& plan, Frame& frame, void* memory);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_WORKSPACE_H_
