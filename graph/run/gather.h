// Copies the entries of a table that indices pick.
#ifndef JITKERN_GRAPH_RUN_GATHER_H_
#define JITKERN_GRAPH_RUN_GATHER_H_

#include <optional>
#include <string>
#include <vector>

#include "graph/run/stage.h"
#include "jitkern/gemm.h"

namespace jitkern::graph {

// Each point of the loops has an index for each of `axes`, side by side, and
// gets one entry. The operands have a stride for each loop.
struct GatherStage final : Stage {
  struct Axis {
    int64_t length;
    int64_t stride;
  };

  void Run(const Frame& frame, const Executor& executor) const override;
  std::string Heading() const override { return "gather"; }

  std::vector<int64_t> loops;
  std::vector<Axis> axes;  // of the table
  int64_t entry = 1;       // its elements, which are dense
  std::string label;       // of the table
  Placed table;            // without a location if it is packed
  std::optional<PackedWeights> packed;
  bool gives_zeros_outside = false;  // of a packed table, in place of an error
  Placed indices;                    // dense i32 or i64, with their own shape
  Placed out;

 private:
  // Throws for the first index that is outside its axis, if any is.
  void CheckIndices(const Frame& frame) const;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_GATHER_H_
