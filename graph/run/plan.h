// What a Program holds: stages to run in order, and the memory between them.
#ifndef JITKERN_GRAPH_RUN_PLAN_H_
#define JITKERN_GRAPH_RUN_PLAN_H_

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/run/frame.h"
#include "graph/run/stage.h"
#include "jitkern/graph.h"

namespace jitkern::graph {

// That a switch has chosen this branch.
struct Case {
  // NOLINTNEXTLINE(modernize-use-nullptr): the default compares with 0.
  auto operator<=>(const Case&) const = default;

  int choice;
  int branch;
};

// A stage runs if any of these holds, or if there is none.
using Guard = std::vector<Case>;

struct Step {
  std::unique_ptr<const Stage> stage;
  Guard guard;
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

struct Plan {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Binding> input_bindings;
  std::vector<Binding> output_bindings;
  std::vector<Expression> expressions;
  std::vector<Condition> conditions;
  std::vector<Step> steps;
  std::vector<WorkspaceBuffer> buffers;
  int choices = 0;
  std::vector<std::shared_ptr<const void>> constants;  // their owners
};

// Program::Run, but it throws. A null workspace is allocated.
void RunPlan(const Plan& plan, Span<ConstTensor> inputs, Span<Tensor> outputs,
             const Executor& executor = {},
             std::span<std::byte> workspace = {});

// A symbol reads as the input and the axis that give its size: "x.0".
std::string SizeText(const Plan& plan, int64_t size);

// For people to read.
std::string Explain(const Plan& plan);

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_PLAN_H_
