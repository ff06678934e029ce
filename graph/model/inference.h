// The dtypes and shapes of results.
#ifndef JITKERN_GRAPH_MODEL_INFERENCE_H_
#define JITKERN_GRAPH_MODEL_INFERENCE_H_

#include <vector>

#include "graph/model/model.h"

namespace jitkern::graph {

// Sets the type of a node that computes, and equates the sizes that it needs
// to be equal. Throws an Error that shows its operands.
void Infer(Model& model, Node& node);

// The types of the outputs of a kernel of the catalog, with symbols.
std::vector<TensorType> InferCall(Model& model, const Node& call);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_INFERENCE_H_
