// Makes the stages of attention, and of the rows that it needs and keeps.
#ifndef JITKERN_GRAPH_COMPILE_ATTENTION_STAGES_H_
#define JITKERN_GRAPH_COMPILE_ATTENTION_STAGES_H_

#include <memory>

#include "graph/compile/fusion.h"
#include "graph/compile/memory.h"

namespace jitkern::graph {

std::unique_ptr<Stage> MakeAttentionStage(const Fusion& fusion, int node,
                                          Memory& memory);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_ATTENTION_STAGES_H_
