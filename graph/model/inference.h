// The dtypes and shapes of results.
#ifndef JITKERN_GRAPH_MODEL_INFERENCE_H_
#define JITKERN_GRAPH_MODEL_INFERENCE_H_

#include <span>
#include <string_view>
#include <vector>

#include "graph/model/model.h"

namespace jitkern::graph {

// Throws an Error that shows the operands.
[[noreturn]] void Refuse(const Model& model, std::string_view name,
                         std::span<const int> inputs, std::string_view reason);

// Sets the type of a fusable node, and equates the sizes that it needs to be
// equal.
void InferFusable(Model& model, Node& node);

// The types of the outputs of a kernel of the catalog, with symbols.
std::vector<TensorType> InferCall(Model& model, const Node& call);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_INFERENCE_H_
