// Each reduction costs a pass over the row, and a later pass recomputes what it
// needs from earlier ones. A stash stores an expensive value, so that a later
// pass loads it instead.
#ifndef JITKERN_GRAPH_COMPILE_STASH_H_
#define JITKERN_GRAPH_COMPILE_STASH_H_

#include <vector>

#include "jit/ir/program.h"

namespace jitkern::graph {

struct Stashes {
  struct Stash {
    int node;
    int pass;  // that writes it
    int slot;
  };

  std::vector<Stash> stashes;  // in the order of their nodes
  // A slot is a matrix that holds one stash at a time. For each slot: whether
  // an input matrix is loaded in a pass after the slot's first write. If not,
  // the slot may share memory with an input.
  std::vector<bool> loads_after_write;
};

// The first `free_slots` slots are the kernel's outputs. They cost no memory,
// so cheaper values are stashed there.
Stashes PlanStashes(const ir::Program& program, int free_slots);

// Rewrites `program`. Slot i is its stream number `streams[i]`.
void InsertStashes(const Stashes& plan, const std::vector<int>& streams,
                   ir::Program& program);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_STASH_H_
