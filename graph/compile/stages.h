// Makes the stage for each group of nodes.
#ifndef JITKERN_GRAPH_COMPILE_STAGES_H_
#define JITKERN_GRAPH_COMPILE_STAGES_H_

#include "graph/compile/fusion.h"
#include "graph/run/kernel.h"
#include "graph/run/plan.h"

namespace jitkern::graph {

// Adds the plan's steps, and the buffers and constants that they use.
void AddSteps(Fusion& fusion, Sizes& sizes, Backend backend,
              const Executor& executor, Plan& plan);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_STAGES_H_
