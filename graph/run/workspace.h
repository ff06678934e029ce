// A workspace holds a table of its buffers' addresses and its switches'
// choices, the buffers, and then scratch for one stage at a time.
#ifndef JITKERN_GRAPH_RUN_WORKSPACE_H_
#define JITKERN_GRAPH_RUN_WORKSPACE_H_

#include <cstddef>
#include <span>

#include "graph/run/plan.h"

namespace jitkern::graph {

// The bytes, at any address, with which every stage has scratch for so many
// threads, or for as many as fit in `extra_bytes`.
size_t WorkspaceBytes(const Plan& plan, const Frame& frame, int threads,
                      size_t extra_bytes = 0);

// Points the frame into `workspace`, which must suffice for one thread.
void AssignWorkspace(const Plan& plan, std::span<std::byte> workspace,
                     Frame& frame);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_WORKSPACE_H_
