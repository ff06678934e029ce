// Gives each stored value a place, and reuses the workspace between kernels.
#ifndef JITKERN_GRAPH_COMPILE_MEMORY_H_
#define JITKERN_GRAPH_COMPILE_MEMORY_H_

#include <memory>
#include <vector>

#include "graph/compile/fusion.h"
#include "graph/run/plan.h"

namespace jitkern::graph {

class Memory {
 public:
  explicit Memory(const Fusion& fusion);

  // Call it for each group in order. Frees the buffers that no later group
  // reads.
  void StartGroup(int group);

  // Of a leaf, or of a node that this group or an earlier one stores.
  Location Locate(int node);
  // The place of `node`, to be used as scratch before its value is stored.
  Location Borrow(int node, bool while_inputs_are_needed);

  std::vector<WorkspaceBuffer>& buffers() { return buffers_; }
  // The constants in use, which the plan must keep alive.
  std::vector<std::shared_ptr<const Buffer>>& constants() { return constants_; }

 private:
  int TakeBuffer(const TensorType& type, int last_group, bool in_place_only);

  const Fusion& fusion_;
  int group_ = 0;
  std::vector<Location> locations_;  // by node
  std::vector<WorkspaceBuffer> buffers_;
  std::vector<int> taken_until_;  // by buffer
  std::vector<std::shared_ptr<const Buffer>> constants_;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_MEMORY_H_
