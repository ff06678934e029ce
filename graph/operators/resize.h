// Resizing, with ONNX's modes.
#ifndef JITKERN_GRAPH_OPERATORS_RESIZE_H_
#define JITKERN_GRAPH_OPERATORS_RESIZE_H_

#include "graph/operators/table.h"

namespace jitkern::graph {

Results AddResize(const Arguments& a);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_OPERATORS_RESIZE_H_
