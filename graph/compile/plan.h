// What a Program holds: stages to run in order, and the memory between them.
#ifndef JITKERN_GRAPH_COMPILE_PLAN_H_
#define JITKERN_GRAPH_COMPILE_PLAN_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/compile/memory.h"
#include "graph/model/model.h"
#include "graph/run/kernel.h"
#include "helper/ops/gemm/engine.h"
#include "jitkern/graph.h"

namespace jitkern::graph {

struct Placed {
  Location location;
  TensorType type;
};

struct Product {
  internal::GemmEngine engine;
  Placed a;
  Placed b;  // without a location if it is packed
  std::optional<PackedWeights> packed;
  Location bias;
  Location c;
};

struct Invocation {
  std::shared_ptr<const Callee> callee;
  std::vector<Placed> inputs;
  std::vector<Placed> outputs;
};

// A call, a kernel, a product, or a product with a kernel as its epilogue.
struct Stage {
  std::unique_ptr<const Invocation> call;
  std::unique_ptr<const Product> product;
  std::unique_ptr<const Kernel> kernel;
  std::string description;
};

// An input or an output.
struct Binding {
  Shape shape;  // with symbols
  int element_bytes;
  // The last stage that reads an input, or the one that writes an output.
  int stage = kNowhere;
  // Whether that stage works on it point by point, as it must for an output to
  // overwrite an input.
  bool pointwise = true;
};

struct Plan {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Binding> input_bindings;
  std::vector<Binding> output_bindings;
  std::vector<Stage> stages;
  std::vector<Bin> bins;
  size_t scratch_bytes = 0;
  std::vector<std::shared_ptr<const Buffer>> constants;
};

Plan MakePlan(const Model& model, Backend backend);

// What the public classes hide.
struct Access {
  static const Model& ModelOf(const Graph& graph) { return *graph.model_; }
  static Program Compile(const Graph& graph, Backend backend) {
    return Program(std::make_shared<Plan>(MakePlan(*graph.model_, backend)));
  }
};

// Gives the failure of a call, if one fails.
Status RunStages(const Plan& plan, const Frame& frame,
                 const Executor& executor);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_PLAN_H_
