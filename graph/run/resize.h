// Resizes images of floats.
#ifndef JITKERN_GRAPH_RUN_RESIZE_H_
#define JITKERN_GRAPH_RUN_RESIZE_H_

#include <string>

#include "graph/model/sampling.h"
#include "graph/run/stage.h"

namespace jitkern::graph {

struct ResizeStage final : Stage {
  void Run(const Frame& frame, const Executor& executor) const override;
  internal::WorkspaceNeeds Needs(const Frame& frame) const override;
  std::string Heading() const override { return "resize"; }

  ResizeOptions options;
  Placed x;  // dense
  Placed y;  // dense along its last axis
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_RESIZE_H_
