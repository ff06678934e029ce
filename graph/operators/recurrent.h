// LSTM and GRU layers over sequences.
#ifndef JITKERN_GRAPH_OPERATORS_RECURRENT_H_
#define JITKERN_GRAPH_OPERATORS_RECURRENT_H_

#include "graph/operators/table.h"

namespace jitkern::graph {

Results AddLstm(const Arguments& a);
Results AddGru(const Arguments& a);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_OPERATORS_RECURRENT_H_
