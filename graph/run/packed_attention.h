// Attention among the packed rows of a batch, a sequence at a time.
#ifndef JITKERN_GRAPH_RUN_PACKED_ATTENTION_H_
#define JITKERN_GRAPH_RUN_PACKED_ATTENTION_H_

#include <string>
#include <vector>

#include "graph/run/rows.h"
#include "ops/attention/engine.h"

namespace jitkern::graph {

// q, k and v are [rows, heads, size], and so is the dense `out`. The masks are
// those of the whole batch.
struct PackedAttentionStage final : Stage {
  explicit PackedAttentionStage(const AttentionOptions& options)
      : engine(options.desc),
        softmax(options.softmax),
        largest_key(options.largest_key) {}

  void Run(const Frame& frame, const Executor& executor) const override;
  internal::WorkspaceNeeds Needs(const Frame& frame) const override;
  std::string Heading() const override { return "attention"; }

  internal::AttentionEngine engine;
  attention::Softmax softmax;
  double largest_key;
  RowSet queries = kLiveRows;
  Placed q;
  Placed k;
  Placed v;
  std::vector<Placed> masks;  // the mask, and `keep`, as far as there are any
  Placed places;
  Placed out;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_PACKED_ATTENTION_H_
