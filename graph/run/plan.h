// What a Program holds: stages to run in order, and the memory between them.
#ifndef JITKERN_GRAPH_RUN_PLAN_H_
#define JITKERN_GRAPH_RUN_PLAN_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/run/call.h"
#include "graph/run/frame.h"
#include "graph/run/kernel.h"
#include "helper/ops/gemm/engine.h"
#include "jitkern/graph.h"

namespace jitkern::graph {

struct MatMulStage {
  internal::GemmEngine engine;
  PlacedTensor a;
  PlacedTensor b;  // without a location if it is packed
  std::optional<PackedWeights> packed;
  Location bias;
  Location c;
};

// A call, a fused kernel, a matmul, or a matmul with a kernel as its epilogue.
struct Stage {
  std::unique_ptr<const CallStage> call;
  std::unique_ptr<const MatMulStage> matmul;
  std::unique_ptr<const Kernel> kernel;
  std::string description;
};

// A part of the workspace, shared by values whose lifetimes do not overlap.
struct WorkspaceBuffer {
  std::vector<TensorType> types;  // it is as large as the largest
  bool in_place_only = false;     // see Location::in_place_buffer
};

// An input or an output.
struct Binding {
  Shape shape;  // with symbols
  int element_bytes;
  // For an output: whether it may be the same memory as each input.
  std::vector<bool> can_overwrite = {};
};

// A derived symbol, and the size that it must equal, which may be itself.
struct DerivedSize {
  int64_t symbol;
  int64_t equal_to;
};

struct Plan {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Binding> input_bindings;
  std::vector<Binding> output_bindings;
  std::vector<DerivedSize> derived_sizes;
  std::vector<Stage> stages;
  std::vector<WorkspaceBuffer> buffers;
  std::vector<std::shared_ptr<const Buffer>> constants;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_PLAN_H_
