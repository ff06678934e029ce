// Runs the stages of a plan, on a frame that has passed its checks.
#ifndef JITKERN_GRAPH_RUN_STAGES_H_
#define JITKERN_GRAPH_RUN_STAGES_H_

#include "graph/run/plan.h"

namespace jitkern::graph {

// Stops at the first called kernel that fails.
Status RunStages(const Plan& plan, const Frame& frame,
                 const Executor& executor);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_STAGES_H_
