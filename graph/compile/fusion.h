// Decides which nodes run in which kernel.
#ifndef JITKERN_GRAPH_COMPILE_FUSION_H_
#define JITKERN_GRAPH_COMPILE_FUSION_H_

#include <string>
#include <vector>

#include "graph/compile/schedule.h"
#include "jit/base/bounds.h"

namespace jitkern::graph {

// The nodes of one kernel.
struct Group {
  // The head, the folded nodes and the others, in order.
  std::vector<int> Members() const;

  // A node that does not fuse, or a lone copy. A fused kernel has none.
  int head = kNowhere;

  // For a product: the node that GEMM writes. That is the head, or the last of
  // the nodes that its micro-kernel applies: the sum with `bias`, or `bounds`.
  int product = kNowhere;
  std::vector<int> folded = {};
  int bias = kNowhere;
  Bounds bounds = {};
  // What is evaluated at each point of the domain, in order. After a product
  // that is its epilogue, and after a call its results.
  std::vector<int> nodes = {};
  Shape domain = {};
  DType dtype = DType::kF32;  // that it computes in, as ComputeTypeOf says
  int guard = 0;
  int stage = 0;  // shared by products of one input, and by a chain
};

struct Fusion : Schedule {
  // By node. Given nodes, views and assemblies have no group.
  std::vector<int> group_of;
  std::vector<int> last_reader;  // the last group that reads its memory
  std::vector<bool> stored;      // needed outside its group
  std::vector<bool> rounded;     // see contraction.h
  std::vector<Group> groups;     // in the order in which they run
};

Fusion Fuse(Schedule schedule);

// A line for each of its nodes.
std::string DescribeGroup(const Fusion& fusion, const Group& group);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_FUSION_H_
