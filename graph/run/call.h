// A stage that calls a kernel of the catalog.
#ifndef JITKERN_GRAPH_RUN_CALL_H_
#define JITKERN_GRAPH_RUN_CALL_H_

#include <vector>

#include "graph/run/stage.h"
#include "helper/catalog/registry.h"

namespace jitkern::graph {

// Gives a value to the elements that a kernel leaves unwritten.
struct Initializer {
  int output;
  // The input that the output starts as, and which the kernel then updates in
  // place. kNowhere means zeros.
  int input = kNowhere;
};

// For the outputs that `kernel` may not write in full.
std::vector<Initializer> InitializersOf(const catalog::Kernel& kernel);

struct CallStage final : Stage {
  void Run(const Frame& frame, const Executor& executor) const override;
  std::string Heading() const override { return "a call"; }

  // Whether Call accepts the same memory as this output and this input.
  bool CanOverwrite(int output, int input) const;

  catalog::Kernel kernel;
  std::vector<Attribute> attributes;
  std::vector<Placed> inputs;  // all dense
  std::vector<Placed> outputs;
  std::vector<Initializer> initializers;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_CALL_H_
