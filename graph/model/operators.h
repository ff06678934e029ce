// Operators by name, as nodes.
#ifndef JITKERN_GRAPH_MODEL_OPERATORS_H_
#define JITKERN_GRAPH_MODEL_OPERATORS_H_

#include <memory>
#include <string_view>
#include <vector>

#include "graph/model/model.h"
#include "jitkern/graph.h"

namespace jitkern::graph {

// Adds an operator of graphs, or else a kernel of the catalog, and gives the
// nodes of its results.
std::vector<int> Apply(Model& model, std::string_view name,
                       std::vector<int> inputs, Span<Attribute> attributes);

// The `compute` of a registered graph, by which Apply recognises a graph and
// inlines it.
struct Subgraph {
  Status operator()(const Context& context) const {
    return program.Run(context.inputs(), context.outputs());
  }

  std::shared_ptr<const Model> model;
  Program program;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_OPERATORS_H_
