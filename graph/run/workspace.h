// A workspace holds a table of its buffers' addresses, the buffers, and then
// scratch for the tasks of fused kernels.
#ifndef JITKERN_GRAPH_RUN_WORKSPACE_H_
#define JITKERN_GRAPH_RUN_WORKSPACE_H_

#include <cstddef>
#include <span>

#include "graph/run/plan.h"

namespace jitkern::graph {

// The bytes, at any address, with which every kernel can use `threads` threads.
// Scratch for further threads is included as far as `extra_scratch` bytes go.
size_t WorkspaceBytes(const Plan& plan, const Frame& frame, int threads,
                      size_t extra_scratch = 0);

// Points the frame into `workspace`, which must suffice for one thread.
void AssignWorkspace(const Plan& plan, std::span<std::byte> workspace,
                     Frame& frame);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_WORKSPACE_H_
