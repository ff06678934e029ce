#include "graph/run/checks.h"

#include <alloca.h>
#include <algorithm>
#include <span>
#include <string>

#include "graph/run/plan.h"
#include "helper/catalog/operands.h"

namespace jitkern::graph {
namespace {

// An input or an output of a call.
struct Given {
  [[noreturn, gnu::cold]] void Refuse(std::string_view complaint) const {
    Fail({role, " ", port.name, " ", complaint});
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

  ByteRange extent() const {
    return {tensor.data(), tensor.size() * binding.element_bytes};
  }

  ByteRange CheckedExtent(const ByteRange& workspace) const {
    const ByteRange own = extent();
    if (own.bytes == 0) return own;
    if (own.data == nullptr) Refuse("has null data");
    if ((own.begin() & (binding.element_bytes - 1)) != 0) {
      Refuse(Concat("is not aligned to ", binding.element_bytes, " bytes"));
    }
    if (own.Overlaps(workspace)) Refuse("overlaps the workspace");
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
  Fail({"the program has ", ports.size(), " ", role,
        ports.size() == 1 ? "" : "s", " (", names, "), but was given ", given});
}

void CheckCondition(const Plan& plan, const Frame& frame,
                    const Condition& condition) {
  const auto [size, wanted, or_one, demand] = condition;
  if (frame.Size(size) == frame.Size(wanted) ||
      (or_one && frame.Size(size) == 1))
    return;
  const auto text = [&](int64_t own) {
    return IsSymbol(own) ? Concat(SizeText(plan, own), " = ", frame.Size(own))
                         : Concat(own);
  };
  Fail({demand, ", but ", text(size), " differs from ", text(wanted)});
}

void CheckOverwrite(const Given& output, const Given& input, bool is_safe) {
  if (output.extent() != input.extent()) {
    output.Refuse(Concat("overlaps input ", input.port.name, " in part"));
  }
  if (is_safe) return;
  output.Refuse(Concat("cannot overwrite input ", input.port.name,
                       ", which is still needed by then"));
}

struct Written {
  ByteRange extent;
  size_t output;
};

// Lists those that are not empty in `room`, in the order of their addresses.
std::span<const Written> CheckOutputs(const Plan& plan, const Frame& frame,
                                      const ByteRange& workspace,
                                      Written* room) {
  size_t count = 0;
  for (size_t i = 0; i < frame.outputs.size(); ++i) {
    const Given output = Output(plan, frame, i);
    output.CheckType();
    const Shape wanted = frame.Sizes(output.binding.shape);
    if (output.tensor.shape() != wanted &&
        !catalog::SameLayout(output.tensor.shape(), wanted)) {
      output.RefuseShape("must be " + to_string(wanted));
    }
    const ByteRange extent = output.CheckedExtent(workspace);
    if (extent.bytes > 0) room[count++] = {extent, i};
  }
  std::ranges::sort(room, room + count, {},
                    [](const Written& own) { return own.extent.begin(); });
  for (size_t i = 1; i < count; ++i) {
    if (!room[i - 1].extent.Overlaps(room[i].extent)) continue;
    const auto [earlier, later] =
        std::minmax(room[i - 1].output, room[i].output);
    Output(plan, frame, later)
        .Refuse("overlaps output " + plan.outputs[earlier].name);
  }
  return {room, count};
}

}  // namespace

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
      const InputAxis first = InputAxis::Of(size);
      input.RefuseShape(Concat("its axis ", axis, " must be ", frame.Size(size),
                               " like axis ", first.axis, " of ",
                               plan.inputs[first.input].name));
    }
    if (!fits) input.RefuseShape("must be " + to_string(input.port.shape));
  }
  frame.Evaluate(0);
  for (const Condition& condition : plan.conditions)
    CheckCondition(plan, frame, condition);
}

bool CheckMemory(const Plan& plan, const Frame& frame,
                 const ByteRange& workspace) {
  CheckCount("output", plan.outputs, frame.outputs.size());
  for (size_t i = 0; i < frame.inputs.size(); ++i) {
    Input(plan, frame, i).CheckedExtent(workspace);
  }
  auto* const first =
      static_cast<Written*>(alloca(frame.outputs.size() * sizeof(Written)));
  const std::span<const Written> written =
      CheckOutputs(plan, frame, workspace, first);
  bool in_place = false;
  for (size_t i = 0; i < frame.inputs.size(); ++i) {
    const Given input = Input(plan, frame, i);
    const ByteRange extent = input.extent();
    const auto next =
        std::ranges::partition_point(written, [&](const Written& own) {
          return own.extent.begin() + own.extent.bytes <= extent.begin();
        });
    if (next == written.end() || !next->extent.Overlaps(extent)) continue;
    const Given output = Output(plan, frame, next->output);
    CheckOverwrite(output, input, output.binding.can_overwrite[i]);
    in_place = true;
  }
  return in_place;
}

}  // namespace jitkern::graph
