// Checks a call against a plan, and lays out its workspace.
#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "graph/compile/explain.h"
#include "graph/compile/plan.h"
#include "helper/catalog/operands.h"
#include "jit/base/arithmetic.h"
#include "jit/base/status.h"
#include "jitkern/graph.h"

namespace jitkern {
namespace graph {
namespace {

using catalog::Extent;

constexpr size_t kAlignment = 64;

bool Overlap(const Extent& a, const Extent& b) {
  return a.bytes != 0 && b.bytes != 0 && a.Touches(b);
}

// An input or an output of a call.
struct Given {
  [[noreturn, gnu::cold]] void Refuse(std::string_view complaint) const {
    Fail(role, " ", port.name, " ", complaint);
  }

  [[noreturn, gnu::cold]] void RefuseShape(std::string_view wanted) const {
    Refuse(Concat("has shape ", to_string(tensor.shape()), ", but ", wanted));
  }

  void CheckType() const {
    if (tensor.dtype() != port.dtype) {
      Refuse(Concat("is ", to_string(tensor.dtype()), ", but must be ",
                    to_string(port.dtype)));
    }
    const int64_t elements = tensor.size();
    if (elements < 0 || elements > INT64_MAX / 8) {
      RefuseShape("that is negative or too large");
    }
  }

  Extent extent() const {
    return {std::bit_cast<uintptr_t>(tensor.data()),
            static_cast<uint64_t>(tensor.size() * binding.element_bytes)};
  }

  Extent CheckedExtent(const Extent& workspace) const {
    const Extent own = extent();
    if (own.bytes == 0) return own;
    if (own.begin == 0) Refuse("has null data");
    if ((own.begin & (binding.element_bytes - 1)) != 0) {
      Refuse(Concat("is not aligned to ", binding.element_bytes, " bytes"));
    }
    if (Overlap(own, workspace)) Refuse("overlaps the workspace");
    return own;
  }

  const char* role;
  const Port& port;
  const Binding& binding;
  const ConstTensor& tensor;
};

Given Input(const Plan& plan, const Frame& frame, size_t i) {
  return {"input", plan.inputs[i], plan.input_bindings[i], frame.inputs[i]};
}

Given Output(const Plan& plan, const Frame& frame, size_t i) {
  return {"output", plan.outputs[i], plan.output_bindings[i], frame.outputs[i]};
}

void CheckCount(const char* role, const std::vector<Port>& ports,
                size_t given) {
  if (given == ports.size()) return;
  std::string names;
  for (const Port& port : ports) AddToList(names, port.name);
  Fail("the program has ", ports.size(), " ", role,
       ports.size() == 1 ? "" : "s", " (", names, "), but was given ", given);
}

// A symbol names the first axis that has its size, so that has been checked.
void CheckInputs(const Plan& plan, const Frame& frame) {
  CheckCount("input", plan.inputs, frame.inputs.size());
  for (size_t i = 0; i < frame.inputs.size(); ++i) {
    const Given input = Input(plan, frame, i);
    input.CheckType();
    const Shape& wanted = input.binding.shape;
    const Shape& shape = input.tensor.shape();
    bool fits = shape.rank() == wanted.rank();
    for (int axis = 0; fits && axis < shape.rank(); ++axis) {
      const int64_t size = wanted[axis];
      fits = shape[axis] == frame.Size(size);
      if (fits || !IsSymbol(size)) continue;
      input.RefuseShape(Concat("its axis ", axis, " must be ", frame.Size(size),
                               " like axis ", AxisOf(size), " of ",
                               plan.inputs[InputOf(size)].name));
    }
    if (!fits) input.RefuseShape("must be " + to_string(input.port.shape));
  }
}

void CheckOverwrite(const Given& output, const Given& input) {
  const Binding& written = output.binding;
  const Binding& read = input.binding;
  if (output.extent() != input.extent()) {
    output.Refuse(Concat("overlaps input ", input.port.name, " in part"));
  }
  if (read.stage < written.stage ||
      (read.stage == written.stage && read.pointwise && written.pointwise &&
       SameExtents(read.shape, written.shape))) {
    return;
  }
  output.Refuse(Concat("cannot overwrite input ", input.port.name,
                       ", which is still needed by then"));
}

// Gives whether an output is also an input.
bool CheckMemory(const Plan& plan, const Frame& frame,
                 const Extent& workspace) {
  CheckCount("output", plan.outputs, frame.outputs.size());
  for (size_t i = 0; i < frame.inputs.size(); ++i) {
    Input(plan, frame, i).CheckedExtent(workspace);
  }
  bool in_place = false;
  for (size_t i = 0; i < frame.outputs.size(); ++i) {
    const Given output = Output(plan, frame, i);
    output.CheckType();
    const Shape wanted = frame.Sizes(output.binding.shape);
    if (output.tensor.shape() != wanted &&
        !catalog::SameLayout(output.tensor.shape(), wanted)) {
      output.RefuseShape("must be " + to_string(wanted));
    }
    const Extent extent = output.CheckedExtent(workspace);
    for (size_t j = 0; j < i; ++j) {
      if (!Overlap(extent, Output(plan, frame, j).extent())) continue;
      output.Refuse("overlaps output " + plan.outputs[j].name);
    }
    for (size_t j = 0; j < frame.inputs.size(); ++j) {
      const Given input = Input(plan, frame, j);
      if (!Overlap(extent, input.extent())) continue;
      CheckOverwrite(output, input);
      in_place = true;
    }
  }
  return in_place;
}

// The workspace holds the addresses of the bins, the scratch, and the bins.
// Gives its size, and with `memory` sets up the frame.
size_t LayOut(const Plan& plan, Frame& frame, void* memory) {
  if (plan.scratch_bytes == 0 &&
      std::ranges::all_of(plan.bins, [&frame](const Bin& bin) {
        return bin.is_spare && !frame.in_place;
      })) {
    return 0;
  }
  const auto start = RoundUp(std::bit_cast<uintptr_t>(memory), kAlignment);
  size_t used = 0;
  const auto take = [&](size_t bytes) {
    return std::bit_cast<void*>(
        start + std::exchange(used, RoundUp(used + bytes, kAlignment)));
  };
  frame.bins = static_cast<void**>(take(plan.bins.size() * sizeof(void*)));
  frame.scratch = take(plan.scratch_bytes);
  for (size_t i = 0; i < plan.bins.size(); ++i) {
    if (plan.bins[i].is_spare && !frame.in_place) continue;
    int64_t largest = 0;
    for (const auto& [dtype, symbols] : plan.bins[i].tenants) {
      const Shape shape = frame.Sizes(symbols);
      const int64_t elements = shape.elements();
      if (elements < 0 || elements > INT64_MAX / 16 || used > INT64_MAX / 4) {
        Fail("a value of shape ", to_string(shape),
             " makes the workspace too large");
      }
      largest = std::max(largest, elements * ElementBytes(dtype));
    }
    void* const bin = take(largest);
    if (memory != nullptr) frame.bins[i] = bin;
  }
  return used + kAlignment;
}

}  // namespace
}  // namespace graph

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
  if (const size_t bytes = graph::LayOut(*plan_, frame, nullptr); bytes > 0) {
    if (workspace == nullptr) {
      own = std::make_unique_for_overwrite<std::byte[]>(bytes);
      workspace = own.get();
    } else if (workspace_bytes < bytes) {
      Fail("the workspace has ", workspace_bytes, " bytes, but must have ",
           workspace_size(inputs));
    }
    graph::LayOut(*plan_, frame, workspace);
  }
  return RunStages(*plan_, frame, executor);
} catch (...) {
  return CurrentExceptionAsStatus();
}

size_t Program::workspace_size(Span<ConstTensor> inputs) const {
  graph::Frame frame = {.inputs = inputs, .in_place = true};
  graph::CheckInputs(*plan_, frame);
  return graph::LayOut(*plan_, frame, nullptr);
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
