// Matrix products, and attention.
#ifndef JITKERN_GRAPH_OPERATORS_PRODUCTS_H_
#define JITKERN_GRAPH_OPERATORS_PRODUCTS_H_

#include "graph/model/operator_table.h"

namespace jitkern::graph {

Results AddMatMul(const Arguments& a);
Results AddIntegerMatMul(const Arguments& a);
Results AddAttention(const Arguments& a);

// q is [..., heads, queries, size] of f32, and k and v have its leading axes.
// `mask`, which may be kNowhere, broadcasts to the scores. Nothing if the sizes
// of the heads are dynamic, or do not fit together.
std::optional<int> Attend(Model& model, int q, int k, int v, int mask,
                          AttentionDesc desc);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_OPERATORS_PRODUCTS_H_
