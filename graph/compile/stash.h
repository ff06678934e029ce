// Each reduction costs a pass over the row, and a later pass computes again
// whatever it needs of the earlier ones. This keeps the dear values instead.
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
  // For each slot, a matrix that holds one stash after another: whether a pass
  // after its first write still reads one of the program's matrices. If not,
  // the slot may be that matrix.
  std::vector<bool> outlived_by_loads;
};

// The first `free_slots` cost no memory, so cheaper values are worth them.
Stashes PlanStashes(const ir::Program& program, int free_slots);

// Rewrites `program`. Slot i is its stream number `streams[i]`.
void InsertStashes(const Stashes& plan, const std::vector<int>& streams,
                   ir::Program& program);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_STASH_H_
