// Convolutions, pooling, and what goes with them in models of images.
#ifndef JITKERN_GRAPH_OPERATORS_WINDOWS_H_
#define JITKERN_GRAPH_OPERATORS_WINDOWS_H_

#include "graph/operators/table.h"

namespace jitkern::graph {

Results AddConv(const Arguments& a);
Results AddConvTranspose(const Arguments& a);
Results AddMaxPool(const Arguments& a);
Results AddAveragePool(const Arguments& a);
Results AddGlobalAveragePool(const Arguments& a);
Results AddBatchNorm(const Arguments& a);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_OPERATORS_WINDOWS_H_
