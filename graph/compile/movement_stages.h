// Makes the stages that move elements as they are.
#ifndef JITKERN_GRAPH_COMPILE_MOVEMENT_STAGES_H_
#define JITKERN_GRAPH_COMPILE_MOVEMENT_STAGES_H_

#include <memory>

#include "graph/compile/fusion.h"
#include "graph/compile/memory.h"

namespace jitkern::graph {

std::unique_ptr<Stage> MakeCopy(const Fusion& fusion, int node, Memory& memory);
std::unique_ptr<Stage> MakeTriangle(const Fusion& fusion, int node,
                                    Memory& memory);
// For any kind of gather. `packed` is the table, if that is a packed matrix.
std::unique_ptr<Stage> MakeGather(const Fusion& fusion, int node,
                                  const PackedWeights* packed, Memory& memory);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_MOVEMENT_STAGES_H_
