// Rebuilds a graph so that it computes only the rows that are needed.
//
// A packed value has those rows one after the other. It is [rows, ...], with
// the axes of the whole value behind, of which the token axes have size 1.
#ifndef JITKERN_GRAPH_REWRITE_PACKING_H_
#define JITKERN_GRAPH_REWRITE_PACKING_H_

#include <optional>
#include <vector>

#include "graph/rewrite/row_needs.h"

namespace jitkern::graph {

// Returns the nodes that stand for `outputs`. Nothing if that would not pay.
std::optional<std::vector<int>> PackRows(const Tokens& tokens,
                                         const RowFlow& flow,
                                         const RowNeeds& needs,
                                         std::vector<int> outputs);

// Attention's mask, with a size of 1 on each axis but the keys that repeats.
int DistinctRowsOfMask(Model& model, int mask);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_REWRITE_PACKING_H_
