// Puts the nodes that the outputs need in the order in which they run, and says
// under which choices each is needed.
#ifndef JITKERN_GRAPH_COMPILE_SCHEDULE_H_
#define JITKERN_GRAPH_COMPILE_SCHEDULE_H_

#include <vector>

#include "graph/model/node.h"
#include "graph/run/plan.h"

namespace jitkern::graph {

struct Schedule {
  // With resolved shapes, and every input. An output, or a part of an assembly,
  // is a copy unless it can be written where it is computed.
  std::vector<Node> nodes;
  // The node that fills each output, which may be a reshape of it.
  std::vector<int> outputs;
  // By node.
  std::vector<std::vector<int>> users;
  std::vector<bool> is_output;
  std::vector<int> guard_of;  // an index of `guards`

  // The first is empty. Here a Case names its choice by its node.
  std::vector<Guard> guards;
};

// No output may be a number.
Schedule MakeSchedule(std::vector<Node> nodes, std::vector<int> outputs,
                      Sizes& sizes);

// The concat or switch in whose memory a node is stored, or kNowhere.
int AssemblyOf(const Schedule& schedule, int node);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_SCHEDULE_H_
