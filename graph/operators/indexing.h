// The operators that pick elements by their indices.
#ifndef JITKERN_GRAPH_OPERATORS_INDEXING_H_
#define JITKERN_GRAPH_OPERATORS_INDEXING_H_

#include "graph/operators/table.h"

namespace jitkern::graph {

Results AddGather(const Arguments& a);
// Rows of a packed matrix, and zeros for an index outside it.
Results AddGatherOrZeros(const Arguments& a);
Results AddGatherElements(const Arguments& a);
Results AddGatherND(const Arguments& a);
Results AddTrilu(const Arguments& a);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_OPERATORS_INDEXING_H_
