// Decides which nodes run in which kernel.
#ifndef JITKERN_GRAPH_COMPILE_FUSION_H_
#define JITKERN_GRAPH_COMPILE_FUSION_H_

#include <string>
#include <vector>

#include "graph/model/model.h"

namespace jitkern::graph {

// The nodes of one kernel.
struct Group {
  int head = kNowhere;  // a matmul or a call; a fused kernel has none
  // For a matmul: the node that GEMM writes, which is the head, or the head
  // plus `bias`.
  int product = kNowhere;
  int bias = kNowhere;
  // What is evaluated at each point of the domain, in order. After a matmul
  // that is its epilogue, and after a call its results.
  std::vector<int> nodes = {};
  Shape domain = {};
  DType dtype = DType::kF32;
};

struct Fusion {
  // The model's, with resolved shapes and with a copy for each output that
  // could not otherwise be written where it is computed.
  std::vector<Node> nodes;
  std::vector<int> outputs;
  // By node. Dead nodes have no users, and they and leaves have no group.
  std::vector<std::vector<int>> users;
  std::vector<int> group_of;
  std::vector<bool> stored;   // needed outside its group
  std::vector<bool> rounded;  // see contraction.h
  std::vector<Group> groups;  // in the order in which they run
};

Fusion Fuse(const Model& model);

// A line for each of its nodes.
std::string DescribeGroup(const Fusion& fusion, const Group& group);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_FUSION_H_
