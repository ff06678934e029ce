// Turns nodes on integers into steps of precompiled loops.
#ifndef JITKERN_GRAPH_COMPILE_INTEGER_STAGES_H_
#define JITKERN_GRAPH_COMPILE_INTEGER_STAGES_H_

#include <memory>

#include "graph/compile/fusion.h"
#include "graph/compile/memory.h"

namespace jitkern::graph {

// For a group of elementwise nodes that each have the shape of its domain.
std::unique_ptr<Stage> MakeIntegerStage(const Fusion& fusion,
                                        const Group& group, Memory& memory);

std::unique_ptr<Stage> MakeIntegerReduction(const Fusion& fusion, int node,
                                            Memory& memory);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_INTEGER_STAGES_H_
