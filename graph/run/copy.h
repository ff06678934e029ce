// The stages that move elements as they are, whatever their dtype. Their
// operands have a stride for each loop.
#ifndef JITKERN_GRAPH_RUN_COPY_H_
#define JITKERN_GRAPH_RUN_COPY_H_

#include <string>
#include <vector>

#include "graph/run/stage.h"

namespace jitkern::graph {

struct CopyStage final : Stage {
  void Run(const Frame& frame, const Executor& executor) const override;
  std::string Heading() const override { return "copy"; }

  std::vector<int64_t> loops;
  bool transposes = false;
  Placed from;
  Placed to;
};

// Keeps a triangle of each matrix, and clears the rest.
struct TriangleStage final : Stage {
  void Run(const Frame& frame, const Executor& executor) const override;
  std::string Heading() const override { return "triangle"; }

  std::vector<int64_t> loops;  // a matrix's columns and rows, and the matrices
  bool is_upper = true;
  Placed diagonal;  // one i64: the last that is kept, counted upwards
  Placed from;      // both are dense
  Placed to;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_COPY_H_
