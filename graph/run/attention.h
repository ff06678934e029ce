// A stage of fused attention.
#ifndef JITKERN_GRAPH_RUN_ATTENTION_H_
#define JITKERN_GRAPH_RUN_ATTENTION_H_

#include <optional>

#include "graph/run/stage.h"
#include "ops/attention/engine.h"

namespace jitkern::graph {

// The inputs are [..., heads, tokens, size], and `out` is dense
// [..., tokens, heads, size] unless its heads come first too.
struct AttentionStage final : Stage {
  AttentionStage(const AttentionDesc& desc, attention::Softmax softmax)
      : engine(desc), softmax(softmax) {}

  void Run(const Frame& frame, const Executor& executor) const override;
  internal::WorkspaceNeeds Needs(const Frame& frame) const override;
  std::string Heading() const override { return "attention"; }

  internal::AttentionEngine engine;
  attention::Softmax softmax;
  Placed q;
  Placed k;
  Placed v;
  std::optional<Placed> mask;
  std::optional<Placed> keep;
  std::optional<Placed> lengths;  // [batch] of i64: each sequence's keys
  Placed out;
  bool heads_first = false;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_ATTENTION_H_
