// Works out, backwards from the outputs, which rows of each value they can
// depend on.
#ifndef JITKERN_GRAPH_REWRITE_ROW_NEEDS_H_
#define JITKERN_GRAPH_REWRITE_ROW_NEEDS_H_

#include <span>
#include <vector>

#include "graph/rewrite/row_flow.h"

namespace jitkern::graph {

// Each takes in those before it.
enum class Need : uint8_t {
  kNothing,
  kReadRows,      // which the nodes after the last attention read
  kWeightedRows,  // the same, but the others must be finite to be ignored
  kLiveRows,      // those, and all that attention shows to them
  kAllRows,
};

struct RowNeeds {
  bool IsPacked(int node) const {
    return of[node] != Need::kNothing && of[node] != Need::kAllRows;
  }

  std::vector<Need> of;  // by node; a view has its base's

  // Early i64 nodes, which list the rows that are read. -1 is no row.
  std::vector<int> reads;
};

RowNeeds FindRowNeeds(const Tokens& tokens, const RowFlow& flow,
                      std::span<const int> outputs);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_REWRITE_ROW_NEEDS_H_
