// What a graph's weights and norms show of how large a value can be.
#ifndef JITKERN_GRAPH_REWRITE_MAGNITUDES_H_
#define JITKERN_GRAPH_REWRITE_MAGNITUDES_H_

#include <map>

#include "graph/model/model.h"

namespace jitkern::graph {

class Magnitudes {
 public:
  explicit Magnitudes(Model& model) : model_(model) {}

  // No element of the node is larger, for any input, unless it is NaN.
  // Infinity if nothing shows a bound.
  double LargestOf(int node) { return Of(node, 0).element; }

 private:
  struct Bound {
    double element;
    double row;  // of the Euclidean length along the last axis
  };

  Bound Of(int node, int depth);
  Bound Compute(int node, int depth);

  // Of the Euclidean lengths of a matrix's columns.
  double LongestColumn(int matrix);

  Model& model_;
  std::map<int, Bound> known_;
};

// Whether finite operands give it finite results, unless those overflow.
bool KeepsFinite(const Model& model, const Node& node);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_REWRITE_MAGNITUDES_H_
