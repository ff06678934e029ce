// Gives each stored value a place, and reuses the workspace between kernels.
#ifndef JITKERN_GRAPH_COMPILE_MEMORY_H_
#define JITKERN_GRAPH_COMPILE_MEMORY_H_

#include <memory>
#include <vector>

#include "graph/compile/fusion.h"
#include "graph/run/frame.h"

namespace jitkern::graph {

// As large as the largest of the values that take turns in it.
struct Bin {
  std::vector<TensorType> tenants;
  bool is_spare = false;  // see Location::spare_bin
};

class Memory {
 public:
  explicit Memory(const Fusion& fusion);

  // Groups must come in their order. Frees what earlier ones last read.
  void StartGroup(int group);

  // Of a leaf, or of a node that this group or an earlier one stores.
  Location Locate(int node);
  // For this group alone.
  Location Scratch(const TensorType& type);
  // The place of `node`, to be used as scratch before its value is stored.
  Location Borrow(int node, bool while_inputs_are_needed);

  std::vector<Bin>& bins() { return bins_; }
  // Those that were located, and must outlive the graph.
  std::vector<std::shared_ptr<const Buffer>>& constants() { return constants_; }

 private:
  int TakeBin(const TensorType& type, int last_group, bool is_spare);

  const Fusion& fusion_;
  int group_ = 0;
  std::vector<Location> locations_;  // by node
  std::vector<Bin> bins_;
  std::vector<int> taken_until_;  // by bin
  std::vector<std::shared_ptr<const Buffer>> constants_;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_MEMORY_H_
