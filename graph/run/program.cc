#include <bit>
#include <memory>
#include <utility>

#include "graph/run/checks.h"
#include "graph/run/explain.h"
#include "graph/run/stages.h"
#include "graph/run/workspace.h"
#include "jit/base/status.h"
#include "jitkern/graph.h"

namespace jitkern {

Program::Program(std::shared_ptr<const graph::Plan> plan)
    : plan_(std::move(plan)) {}

Status Program::Run(Span<ConstTensor> inputs, Span<Tensor> outputs,
                    const Executor& executor, void* workspace,
                    size_t workspace_bytes) const try {
  graph::Frame frame = {inputs, outputs};
  graph::CheckInputs(*plan_, frame);
  if (workspace == nullptr && workspace_bytes > 0) {
    Fail("the workspace is null, but has ", workspace_bytes, " bytes");
  }
  frame.in_place = graph::CheckMemory(
      *plan_, frame, {std::bit_cast<uintptr_t>(workspace), workspace_bytes});
  std::unique_ptr<std::byte[]> own;
  const size_t bytes = graph::WorkspaceBytes(
      *plan_, frame, workspace == nullptr ? executor.threads() : 1);
  if (bytes > 0) {
    if (workspace == nullptr) {
      own = std::make_unique_for_overwrite<std::byte[]>(bytes);
      workspace = own.get();
      workspace_bytes = bytes;
    } else if (workspace_bytes < bytes) {
      Fail("the workspace has ", workspace_bytes, " bytes, but must have ",
           workspace_size(inputs));
    }
    graph::AssignWorkspace(
        *plan_, {static_cast<std::byte*>(workspace), workspace_bytes}, frame);
  }
  return RunStages(*plan_, frame, executor);
} catch (...) {
  return CurrentExceptionAsStatus();
}

size_t Program::workspace_size(Span<ConstTensor> inputs) const {
  return workspace_size(inputs, {});
}

size_t Program::workspace_size(Span<ConstTensor> inputs,
                               const Executor& executor) const {
  // With rows of usual lengths, this serves an executor that comes later.
  constexpr size_t kExtraScratch = 256 << 10;
  const graph::Frame frame = {.inputs = inputs, .in_place = true};
  graph::CheckInputs(*plan_, frame);
  return graph::WorkspaceBytes(*plan_, frame, executor.threads(),
                               kExtraScratch);
}

std::vector<TensorType> Program::output_types(Span<ConstTensor> inputs) const {
  const graph::Frame frame = {inputs};
  graph::CheckInputs(*plan_, frame);
  std::vector<TensorType> types;
  types.reserve(plan_->outputs.size());
  for (size_t i = 0; i < plan_->outputs.size(); ++i) {
    types.push_back({plan_->outputs[i].dtype,
                     frame.Sizes(plan_->output_bindings[i].shape)});
  }
  return types;
}

const std::vector<Port>& Program::inputs() const { return plan_->inputs; }

const std::vector<Port>& Program::outputs() const { return plan_->outputs; }

int Program::kernel_count() const {
  return static_cast<int>(plan_->stages.size());
}

std::string Program::Explain() const { return graph::Explain(*plan_); }

}  // namespace jitkern
