// Finds Softmax, LayerNorm, RMSNorm, GELU and SiLU where they are written out.
// Their own formulas are faster, and at least as accurate.
#ifndef JITKERN_GRAPH_MODEL_PATTERNS_H_
#define JITKERN_GRAPH_MODEL_PATTERNS_H_

#include <optional>

#include "graph/model/model.h"

namespace jitkern::graph {

// The pattern's own node, if `node`, which has its type, completes one.
std::optional<int> MatchPattern(Model& model, const Node& node);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_PATTERNS_H_
