// Finds attention where it is written out, as softmax(q k^T) v with any scales
// and masks on the way.
#ifndef JITKERN_GRAPH_OPERATORS_ATTENTION_PATTERN_H_
#define JITKERN_GRAPH_OPERATORS_ATTENTION_PATTERN_H_

#include <optional>

#include "graph/model/model.h"

namespace jitkern::graph {

// The attention that matmul(weights, v) is, if it is one.
std::optional<int> MatchAttention(Model& model, int weights, int v);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_OPERATORS_ATTENTION_PATTERN_H_
