// Matrix products, and attention.
#ifndef JITKERN_GRAPH_OPERATORS_PRODUCTS_H_
#define JITKERN_GRAPH_OPERATORS_PRODUCTS_H_

#include "graph/operators/table.h"

namespace jitkern::graph {

Results AddMatMul(const Arguments& a);
Results AddIntegerMatMul(const Arguments& a);
Results AddAttention(const Arguments& a);
Results AddCachedAttention(const Arguments& a);

// The operands are q, k, v, and perhaps a mask and a `keep`, which broadcast to
// the scores. q is [..., heads, queries, size] of f32, and k and v have its
// leading axes. Nothing if the sizes of the heads are dynamic, or do not fit
// together. `lengths` has the number of keys of each sequence.
std::optional<int> Attend(Model& model, std::vector<int> operands,
                          AttentionOptions options, int lengths = kNowhere);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_OPERATORS_PRODUCTS_H_
