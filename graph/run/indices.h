// The stages that read or write indices: gather, range, sizes and choices.
#ifndef JITKERN_GRAPH_RUN_INDICES_H_
#define JITKERN_GRAPH_RUN_INDICES_H_

#include <optional>
#include <string>
#include <vector>

#include "graph/run/stage.h"
#include "jitkern/gemm.h"

namespace jitkern::graph {

struct GatherStage final : Stage {
  // Checks every index before it writes.
  void Run(const Frame& frame, const Executor& executor) const override;
  std::string Heading() const override { return "gather"; }

  std::string label;  // of the table
  Placed table;       // dense after `axis`; without a location if it is packed
  std::optional<PackedWeights> packed;
  int axis = 0;
  Placed indices;  // dense
  Placed out;
};

// Writes `values`; or, as a range, the first of them in steps of the second.
struct SizesStage final : Stage {
  void Run(const Frame& frame, const Executor& executor) const override;
  std::string Heading() const override { return "sizes"; }

  std::vector<int64_t> values;
  bool is_range = false;
  Placed out;
};

struct ChooseStage final : Stage {
  void Run(const Frame& frame, const Executor& executor) const override;
  std::string Heading() const override;

  Placed index;
  int branches = 0;
  int choice = 0;  // its place in Frame::choices
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_INDICES_H_
