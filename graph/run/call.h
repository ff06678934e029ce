// A stage that calls a kernel of the catalog.
#ifndef JITKERN_GRAPH_RUN_CALL_H_
#define JITKERN_GRAPH_RUN_CALL_H_

#include <vector>

#include "graph/run/frame.h"
#include "helper/catalog/registry.h"

namespace jitkern::graph {

struct CallStage {
  catalog::Kernel kernel;
  std::vector<Attribute> attributes;
  std::vector<PlacedTensor> inputs = {};
  std::vector<PlacedTensor> outputs = {};
};

Status RunCall(const CallStage& call, const Frame& frame);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_CALL_H_
