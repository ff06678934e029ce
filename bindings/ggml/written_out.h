// Attention as llama.cpp writes it with flash attention off:
//
//   scores = mul_mat(k, q)
//   scores = scale(tanh(scale(scores)))    with a soft cap
//   out    = mul_mat(v, soft_max(scores, mask, sinks))
//
// The host offers one node at a time, so the chain is found while it plans a
// graph. The last node then does all the work, and the others none. Their
// `extra`, which the CPU backend leaves unused, points at that last node. A
// callback that wants their values must ask for them, which cuts the chain.
#ifndef JITKERN_BINDINGS_GGML_WRITTEN_OUT_H_
#define JITKERN_BINDINGS_GGML_WRITTEN_OUT_H_

#include <optional>

#include "attention_call.h"
#include "host.h"

namespace jitkern::ggml {

// For each node that computes, in the order of the graph.
void PlanWrittenOut(const Host& host, ggml_tensor& node);
// The thread that planned calls this once the graph runs. A chain must not
// start in a graph that has been computed, as where a callback cuts one.
void EndPlan();

// Whether the node is part of a chain, and not its last.
bool IsSkipped(const Host& host, const ggml_tensor& node);
// Of a node that ends a chain.
std::optional<AttentionNodes> WrittenOutAt(const Host& host,
                                           const ggml_tensor& node);

}  // namespace jitkern::ggml

#endif  // JITKERN_BINDINGS_GGML_WRITTEN_OUT_H_
