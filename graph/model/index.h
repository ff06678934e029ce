// Nodes, kernels and buffers refer to each other by index.
#ifndef JITKERN_GRAPH_MODEL_INDEX_H_
#define JITKERN_GRAPH_MODEL_INDEX_H_

namespace jitkern::graph {

// In place of an index.
constexpr int kNowhere = -1;

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_INDEX_H_
