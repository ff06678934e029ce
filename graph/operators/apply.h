// Operators by name, as nodes.
#ifndef JITKERN_GRAPH_OPERATORS_APPLY_H_
#define JITKERN_GRAPH_OPERATORS_APPLY_H_

#include <functional>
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

// A kernel of the catalog as a stage of its own.
std::vector<int> AddCall(Model& model, const catalog::Kernel& kernel,
                         std::vector<int> inputs, Span<Attribute> attributes);

// Builds `body` again in `model`. `input_of` gives the node for each of its
// inputs, by number. Returns the new node of each that a user can hold.
std::vector<int> Replay(const Model& body, Model& model,
                        const std::function<int(int)>& input_of);

// The outputs of `body`, which messages call `name`, for these inputs.
std::vector<int> Inline(const Model& body, Model& model, std::string_view name,
                        std::vector<int> inputs);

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

#endif  // JITKERN_GRAPH_OPERATORS_APPLY_H_
