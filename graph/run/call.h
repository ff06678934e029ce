// A stage that calls a kernel of the catalog.
#ifndef JITKERN_GRAPH_RUN_CALL_H_
#define JITKERN_GRAPH_RUN_CALL_H_

#include <vector>

#include "graph/run/frame.h"
#include "helper/catalog/registry.h"

namespace jitkern::graph {

// Gives a value to the elements that a kernel leaves unwritten.
struct Initializer {
  int output;
  // The input that the output starts as, and which the kernel then updates in
  // place. kNowhere means zeros.
  int input = kNowhere;
};

struct CallStage {
  catalog::Kernel kernel;
  std::vector<Attribute> attributes;
  std::vector<PlacedTensor> inputs = {};
  std::vector<PlacedTensor> outputs = {};
  std::vector<Initializer> initializers = {};
};

Status RunCall(const CallStage& call, const Frame& frame,
               const Executor& executor);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_CALL_H_
