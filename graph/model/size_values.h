// Small tensors of integers whose elements are known as sizes: a shape, and the
// arithmetic that exporters do on it. They cost nothing at run time.
#ifndef JITKERN_GRAPH_MODEL_SIZE_VALUES_H_
#define JITKERN_GRAPH_MODEL_SIZE_VALUES_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/model/model.h"

namespace jitkern::graph {

using SizeValues = std::vector<int64_t>;

// A whole number as a size. Any beyond 2^40 lies past the end of every axis.
int64_t SizeOfInteger(Sizes& sizes, double integer);

// In row-major order. Nothing unless they are known. With `saturate`, huge ones
// count too, as SizeOfInteger gives them.
std::optional<SizeValues> SizeValuesOf(Model& model, int node,
                                       bool saturate = false);

int AddSizeValues(Model& model, SizeValues values, const TensorType& type);

// What an elementwise node with its type gives, if its inputs are known.
std::optional<int> FoldSizeValues(Model& model, const Node& node);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_SIZE_VALUES_H_
