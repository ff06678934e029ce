// The stages that find the rows which a call needs, and move them in and out of
// packed values.
#ifndef JITKERN_GRAPH_RUN_ROWS_H_
#define JITKERN_GRAPH_RUN_ROWS_H_

#include <string>
#include <vector>

#include "graph/model/node.h"
#include "graph/run/stage.h"

namespace jitkern::graph {

constexpr int64_t kNoPlace = -1;

// `places` is what a FindRowsStage gave. Returns those of a set, by sequence
// and token.
inline int64_t* PlacesIn(const Frame& frame, const Placed& places, RowSet set) {
  return frame.Address<int64_t>(places, set * frame.Size(places.strides[0]));
}

struct FindRowsStage final : Stage {
  // Both are [batch, heads, queries, keys], with a size of 1 on an axis that
  // repeats. The peaks are the maxima along the keys.
  struct Mask {
    Placed values;
    Placed peaks;
  };

  void Run(const Frame& frame, const Executor& executor) const override;
  std::string Heading() const override { return "the rows that are needed"; }

  RowSearch search;
  std::vector<Mask> masks;
  std::vector<Placed> reads;    // dense lists of rows
  std::vector<int64_t> counts;  // the sizes that it counts, by RowSet
  Placed places;
};

// A whole source is [batch, length, size]. All else is dense. A row that the
// source lacks becomes zeros.
struct MoveRowsStage final : Stage {
  void Run(const Frame& frame, const Executor& executor) const override;
  std::string Heading() const override { return "rows"; }

  Placed places;
  Placed from;
  Placed to;
  RowSet from_set = kAllRows;
  RowSet to_set = kAllRows;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_ROWS_H_
