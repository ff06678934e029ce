// The stages that read or write indices: range, sizes and choices.
#ifndef JITKERN_GRAPH_RUN_INDICES_H_
#define JITKERN_GRAPH_RUN_INDICES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "graph/run/stage.h"

namespace jitkern::graph {

// Element `index` of an array of integers or bools.
int64_t IntegerAt(const void* array, DType type, int64_t index);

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
