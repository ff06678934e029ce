#ifndef JITKERN_GRAPH_RUN_PROGRAM_H_
#define JITKERN_GRAPH_RUN_PROGRAM_H_

#include <cstddef>
#include <span>

#include "graph/run/plan.h"

namespace jitkern::graph {

// Program::Run, but it throws. A null workspace is allocated.
void RunPlan(const Plan& plan, Span<ConstTensor> inputs, Span<Tensor> outputs,
             const Executor& executor = {},
             std::span<std::byte> workspace = {});

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_PROGRAM_H_
