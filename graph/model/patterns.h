// Finds Softmax, LayerNorm and RMSNorm where they are written out. Their row
// formulas need no more passes over a row, and are at least as accurate.
#ifndef JITKERN_GRAPH_MODEL_PATTERNS_H_
#define JITKERN_GRAPH_MODEL_PATTERNS_H_

#include "graph/model/model.h"

namespace jitkern::graph {

// As Model::Add, but gives the pattern's own node if `node` completes one.
int AddMatchingPatterns(Model& model, Node node);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_PATTERNS_H_
