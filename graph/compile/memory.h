// Gives each stored value a place, and reuses the workspace between stages.
#ifndef JITKERN_GRAPH_COMPILE_MEMORY_H_
#define JITKERN_GRAPH_COMPILE_MEMORY_H_

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "graph/compile/constants.h"
#include "graph/compile/fusion.h"
#include "graph/run/plan.h"

namespace jitkern::graph {

class Memory {
 public:
  // Adds to the plan's buffers and constants.
  Memory(const Fusion& fusion, Sizes& sizes, Constants& constants, Plan& plan);

  Sizes& sizes() { return sizes_; }

  // Call it for each stage in order. Frees the buffers that no later one reads.
  void StartStage(int stage);

  // Of a given node, or of one that this stage or an earlier one stores.
  Placed Place(int node);
  // The same, broadcast to `domain`.
  Placed Place(int node, const Shape& domain);
  // The place of `node`, to be used as scratch before its value is stored.
  Placed Borrow(int node, bool while_inputs_are_needed);

 private:
  // Where a node is in the outermost assembly that holds it.
  struct Part {
    int whole = kNowhere;
    int64_t offset = 0;
  };

  void PlaceParts(int assembly);
  Location Locate(int node);
  int TakeBuffer(const TensorType& type, int last_stage, bool in_place_only);

  const Fusion& fusion_;
  Sizes& sizes_;
  Constants& constants_;
  Plan& plan_;
  int stage_ = 0;
  std::vector<Location> locations_;  // by node
  std::vector<Part> parts_;          // likewise
  std::multimap<int, int> taken_;  // buffers, by the last stage that needs them
  std::set<int> free_[2];          // by WorkspaceBuffer::in_place_only
  // The buffers that have held each type.
  std::map<std::pair<DType, std::vector<int64_t>>, std::set<int>> holders_;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_MEMORY_H_
