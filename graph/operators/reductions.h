// Reductions, running sums and softmaxes along any axes.
#ifndef JITKERN_GRAPH_OPERATORS_REDUCTIONS_H_
#define JITKERN_GRAPH_OPERATORS_REDUCTIONS_H_

#include "graph/operators/table.h"

namespace jitkern::graph {

Results AddReduction(const Arguments& a);
Results AddArgExtreme(const Arguments& a);
Results AddCumSum(const Arguments& a);
Results AddSoftmax(const Arguments& a);
Results AddLogSoftmax(const Arguments& a);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_OPERATORS_REDUCTIONS_H_
