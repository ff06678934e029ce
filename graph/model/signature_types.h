// Infers the outputs of a built-in kernel from its signature in the catalog.
#ifndef JITKERN_GRAPH_MODEL_SIGNATURE_TYPES_H_
#define JITKERN_GRAPH_MODEL_SIGNATURE_TYPES_H_

#include <span>
#include <vector>

#include "graph/model/sizes.h"
#include "helper/catalog/registry.h"

namespace jitkern::graph {

// Shapes may hold symbols. Equates the sizes that the signature requires to be
// equal. Throws an Error that names the operand, but not the kernel.
std::vector<TensorType> InferFromSignature(const catalog::Kernel& kernel,
                                           std::span<const TensorType> inputs,
                                           Span<Attribute> attributes,
                                           Sizes& sizes);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_SIGNATURE_TYPES_H_
