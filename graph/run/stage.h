// One step of a plan: a kernel, a product, or a call.
#ifndef JITKERN_GRAPH_RUN_STAGE_H_
#define JITKERN_GRAPH_RUN_STAGE_H_

#include <cstddef>
#include <string>
#include <vector>

#include "graph/run/frame.h"

namespace jitkern::graph {

class Kernel;

// Of each part of a workspace.
constexpr size_t kWorkspaceAlignment = 64;

struct ScratchRequest {
  // For operations that size their workspace by one. It runs nothing.
  Executor executor() const {
    return Executor(threads, [](int, const Executor::Task&) {});
  }

  int threads;
  size_t extra_bytes;  // that further threads may have
};

class Stage {
 public:
  virtual ~Stage() = default;

  // The frame has passed its checks, and has scratch for one thread at least.
  // Throws Error for what only the data can show.
  virtual void Run(const Frame& frame, const Executor& executor) const = 0;
  virtual size_t ScratchBytes(const Frame& /*frame*/,
                              const ScratchRequest& /*request*/) const {
    return 0;
  }

  // For Explain.
  virtual std::string Heading() const = 0;
  virtual std::vector<const Kernel*> Kernels() const { return {}; }
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_STAGE_H_
