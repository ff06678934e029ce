// A stage of fused attention.
#ifndef JITKERN_GRAPH_RUN_ATTENTION_H_
#define JITKERN_GRAPH_RUN_ATTENTION_H_

#include <optional>

#include "graph/run/stage.h"
#include "jitkern/attention.h"

namespace jitkern::graph {

// The inputs are [..., heads, tokens, size], and `out` is dense
// [..., tokens, heads, size].
struct AttentionStage final : Stage {
  explicit AttentionStage(const AttentionDesc& desc) : attention(desc) {}

  void Run(const Frame& frame, const Executor& executor) const override;
  size_t ScratchBytes(const Frame& frame,
                      const ScratchRequest& request) const override;
  std::string Heading() const override { return "attention"; }

  Attention attention;
  Placed q;
  Placed k;
  Placed v;
  std::optional<Placed> mask;
  Placed out;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_ATTENTION_H_
