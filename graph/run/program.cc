#include "graph/run/plan.h"

#include <alloca.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "graph/run/checks.h"
#include "graph/run/workspace.h"
#include "jit/base/status.h"

namespace jitkern {
namespace graph {
namespace {

size_t WorkspaceSize(const Plan& plan, Span<ConstTensor> inputs, int threads) {
  // With rows of usual lengths, this serves an executor that comes later.
  constexpr size_t kExtraScratch = 256 << 10;
  std::vector<int64_t> expressions(plan.expressions.size());
  const Frame frame = {.inputs = inputs,
                       .formulas = plan.expressions,
                       .expressions = expressions.data(),
                       .in_place = true};
  CheckInputs(plan, frame);
  return WorkspaceBytes(plan, frame, threads, kExtraScratch);
}

void RunSteps(const Plan& plan, const Frame& frame, const Executor& executor) {
  const auto holds = [&frame](const Case& own) {
    return frame.choices[own.choice] == own.branch;
  };
  for (const Step& step : plan.steps) {
    if (step.guard.empty() || std::ranges::any_of(step.guard, holds))
      step.stage->Run(frame, executor);
    if (frame.skipping->has_failed) return;
  }
}

}  // namespace

void RunPlan(const Plan& plan, Span<ConstTensor> inputs, Span<Tensor> outputs,
             const Executor& executor, std::span<std::byte> workspace) {
  // Most plans have few, and a product needs much of the stack.
  constexpr size_t kMostOnStack = 1536;
  const size_t count = plan.expressions.size();
  std::vector<int64_t> on_heap(count > kMostOnStack ? count : 0);
  auto* expressions =
      on_heap.empty() ? static_cast<int64_t*>(alloca(count * sizeof(int64_t)))
                      : on_heap.data();
  Frame frame = {inputs, plan.expressions, expressions, outputs};
  CheckInputs(plan, frame);
  frame.in_place =
      CheckMemory(plan, frame, {workspace.data(), std::ssize(workspace)});
  const bool allocates = workspace.data() == nullptr;
  const size_t bytes =
      WorkspaceBytes(plan, frame, allocates ? executor.threads() : 1);
  std::unique_ptr<std::byte[]> own;
  if (bytes > 0) {
    if (allocates) {
      own = std::make_unique_for_overwrite<std::byte[]>(bytes);
      workspace = {own.get(), bytes};
    } else if (workspace.size() < bytes) {
      Fail({"the workspace has ", workspace.size(), " bytes, but must have ",
            WorkspaceSize(plan, inputs, 1)});
    }
    AssignWorkspace(plan, workspace, frame);
  }
  // A call that overwrites its inputs cannot start again.
  Skipping skipping = {.is_allowed = !frame.in_place};
  frame.skipping = &skipping;
  RunSteps(plan, frame, executor);
  if (!skipping.has_failed) return;
  skipping = {.is_allowed = false};
  RunSteps(plan, frame, executor);
}

}  // namespace graph

Program::Program(std::shared_ptr<const graph::Plan> plan)
    : plan_(std::move(plan)) {}

Status Program::Run(Span<ConstTensor> inputs, Span<Tensor> outputs,
                    const Executor& executor, void* workspace,
                    size_t workspace_bytes) const try {
  if (workspace == nullptr && workspace_bytes > 0) {
    Fail({"the workspace is null, but has ", workspace_bytes, " bytes"});
  }
  graph::RunPlan(*plan_, inputs, outputs, executor,
                 {static_cast<std::byte*>(workspace), workspace_bytes});
  return {};
} catch (...) {
  return CurrentExceptionAsStatus();
}

size_t Program::workspace_size(Span<ConstTensor> inputs,
                               const Executor& executor) const {
  return graph::WorkspaceSize(*plan_, inputs, executor.threads());
}

std::vector<TensorType> Program::output_types(Span<ConstTensor> inputs) const {
  std::vector<int64_t> expressions(plan_->expressions.size());
  const graph::Frame frame = {inputs, plan_->expressions, expressions.data()};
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
  return static_cast<int>(plan_->steps.size());
}

std::string Program::Explain() const { return graph::Explain(*plan_); }

}  // namespace jitkern
