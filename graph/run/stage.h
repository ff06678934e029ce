// One step of a plan: a kernel, a product, or a call.
#ifndef JITKERN_GRAPH_RUN_STAGE_H_
#define JITKERN_GRAPH_RUN_STAGE_H_

#include <cstddef>
#include <string>
#include <vector>

#include "graph/run/frame.h"
#include "ops/workspace.h"

namespace jitkern::graph {

class Kernel;

// Of each part of a workspace.
constexpr size_t kWorkspaceAlignment = 64;

class Stage {
 public:
  virtual ~Stage() = default;

  // The frame has passed its checks, and has scratch for one thread at least.
  // Throws Error for what only the data can show.
  virtual void Run(const Frame& frame, const Executor& executor) const = 0;
  virtual internal::WorkspaceNeeds Needs(const Frame& /*frame*/) const {
    return {};
  }

  // For Explain.
  virtual std::string Heading() const = 0;
  virtual std::vector<const Kernel*> Kernels() const { return {}; }
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_STAGE_H_
