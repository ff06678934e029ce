// Checks the arguments of a call against a plan. Both functions throw Error.
#ifndef JITKERN_GRAPH_RUN_CHECKS_H_
#define JITKERN_GRAPH_RUN_CHECKS_H_

#include "graph/run/plan.h"
#include "jit/base/error.h"

namespace jitkern::graph {

// The inputs' dtypes and shapes. Evaluates the frame's expressions.
void CheckInputs(const Plan& plan, const Frame& frame);

// The outputs' dtypes and shapes, and every address. Returns whether an output
// is also an input.
bool CheckMemory(const Plan& plan, const Frame& frame,
                 const ByteRange& workspace);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_CHECKS_H_
