// The stage that adds new tokens to a cache of keys or values.
#ifndef JITKERN_GRAPH_RUN_APPEND_H_
#define JITKERN_GRAPH_RUN_APPEND_H_

#include <string>

#include "graph/run/stage.h"

namespace jitkern::graph {

// All are [batch, heads, tokens, size]. For each sequence, `out` gets the cache
// up to its start, the new rows, and zeros. An `out` that is the cache itself
// only gets the new rows.
struct AppendStage final : Stage {
  void Run(const Frame& frame, const Executor& executor) const override;
  std::string Heading() const override { return "cache"; }

  Placed cache;   // dense
  Placed rows;    // its elements are neighbours
  Placed starts;  // [batch] of i64
  Placed out;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_APPEND_H_
