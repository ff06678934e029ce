// Norms over the pixels of a channel, or of a group of channels.
#ifndef JITKERN_GRAPH_OPERATORS_GROUP_NORM_H_
#define JITKERN_GRAPH_OPERATORS_GROUP_NORM_H_

#include "graph/operators/table.h"

namespace jitkern::graph {

Results AddGroupNorm(const Arguments& a);
Results AddInstanceNorm(const Arguments& a);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_OPERATORS_GROUP_NORM_H_
