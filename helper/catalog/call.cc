// Calls by name.
#include "helper/catalog/call.h"

#include <algorithm>

#include "helper/catalog/arguments.h"
#include "helper/catalog/attributes.h"
#include "helper/catalog/operands.h"
#include "helper/catalog/registry.h"
#include "jit/base/status.h"
#include "jitkern/catalog.h"

namespace jitkern {
namespace catalog {
namespace {

ByteRange ExtentOf(OperandRef ref, const ConstTensor& tensor) {
  const ByteRange extent = BytesOf(tensor);
  if (extent.bytes < 0)
    FailShape(ref, tensor.shape(), "which is negative or too large");
  return extent;
}

void CheckUserInputs(const Kernel& kernel, Span<ConstTensor> inputs,
                     Span<Attribute> attributes) {
  const Operator& op = *kernel.user;
  if (inputs.size() != op.inputs.size()) FailCount(kernel, true, inputs.size());
  if (!inputs.empty() && !op.dtypes.empty() &&
      std::ranges::count(op.dtypes, inputs[0].dtype()) == 0) {
    FailDType({kernel, 0}, inputs[0].dtype(), op.dtypes);
  }
  for (size_t i = 0; i < inputs.size(); ++i) ExtentOf({kernel, i}, inputs[i]);
  CheckAttributes(op.attributes, attributes);
}

void CheckUserMemory(const Kernel& kernel, Span<ConstTensor> inputs,
                     Span<Tensor> outputs) {
  const auto operand = [&](size_t i) -> const ConstTensor& {
    return i < inputs.size() ? inputs[i] : outputs[i - inputs.size()];
  };
  for (size_t i = 0; i < inputs.size() + outputs.size(); ++i) {
    const ByteRange extent = ExtentOf({kernel, i}, operand(i));
    if (extent.bytes == 0) continue;
    CheckAddress({kernel, i}, extent, ElementBytes(operand(i).dtype()));
    for (size_t other = 0; i >= inputs.size() && other < i; ++other) {
      const ByteRange other_extent = ExtentOf({kernel, other}, operand(other));
      if (!extent.Overlaps(other_extent)) continue;
      if (!kernel.user->in_place || other >= inputs.size() ||
          extent != other_extent ||
          operand(i).shape() != operand(other).shape()) {
        FailOverlap({kernel, i}, {kernel, other});
      }
    }
  }
}

[[gnu::noinline]] Status CallUser(const Kernel& kernel,
                                  Span<ConstTensor> inputs,
                                  Span<Tensor> outputs,
                                  Span<Attribute> attributes) {
  const Operator& op = *kernel.user;
  CheckUserInputs(kernel, inputs, attributes);
  if (outputs.size() != op.outputs.size()) {
    FailCount(kernel, false, outputs.size());
  }
  for (size_t i = 0; op.output_type && i < outputs.size(); ++i) {
    const TensorType wanted = op.output_type(
        {inputs, {}, attributes, op.attributes}, static_cast<int>(i));
    const OperandRef ref{kernel, inputs.size() + i};
    if (outputs[i].dtype() != wanted.dtype) {
      FailDType(ref, outputs[i].dtype(), {wanted.dtype});
    }
    if (!SameLayout(outputs[i].shape(), wanted.shape)) {
      FailShape(ref, outputs[i].shape(),
                "but must be " + to_string(wanted.shape));
    }
  }
  CheckUserMemory(kernel, inputs, outputs);
  return op.compute({inputs, outputs, attributes, op.attributes});
}

void InferUser(const Kernel& kernel, Span<ConstTensor> inputs,
               Span<Attribute> attributes, std::vector<TensorType>& outputs) {
  const Operator& op = *kernel.user;
  if (!op.output_type) Fail({"it was registered without an output_type"});
  CheckUserInputs(kernel, inputs, attributes);
  for (int i = 0; i < std::ssize(op.outputs); ++i) {
    outputs.push_back(
        op.output_type({inputs, {}, attributes, op.attributes}, i));
  }
}

// The current exception, with the kernel's name before its message.
[[gnu::cold]] Status Failure(const Kernel& kernel) try {
  const Status status = CurrentExceptionAsStatus();
  return {status.code(), Concat(kernel.name(), ": ", status.message())};
} catch (const std::bad_alloc&) {
  return CurrentExceptionAsStatus();
}

[[gnu::always_inline]] inline Status CallKernel(
    const Kernel& kernel, Span<ConstTensor> inputs, Span<Tensor> outputs,
    Span<Attribute> attributes) try {
  if (kernel.user) return CallUser(kernel, inputs, outputs, attributes);
  const Arguments arguments =
      CheckArguments(kernel, inputs, outputs, attributes);
  if (arguments.has_work) {
    Run(*kernel.built_in,
        BestFunction(kernel.type, arguments.precision, arguments.attr),
        arguments);
  }
  return {};
} catch (...) {
  return Failure(kernel);
}

}  // namespace

Status Infer(const Kernel& kernel, Span<ConstTensor> inputs,
             Span<Attribute> attributes, std::vector<TensorType>& outputs) try {
  (kernel.user ? InferUser : InferBuiltIn)(kernel, inputs, attributes, outputs);
  return {};
} catch (...) {
  return Failure(kernel);
}

}  // namespace catalog

Status Call(std::string_view name, Span<ConstTensor> inputs,
            Span<Tensor> outputs, Span<Attribute> attributes) try {
  return catalog::CallKernel(catalog::Find(name), inputs, outputs, attributes);
} catch (...) {
  return CurrentExceptionAsStatus();
}

Status Call(KernelType type, int version, Span<ConstTensor> inputs,
            Span<Tensor> outputs, Span<Attribute> attributes) try {
  return catalog::CallKernel(catalog::Find(type, version), inputs, outputs,
                             attributes);
} catch (...) {
  return CurrentExceptionAsStatus();
}

Status ToStatus(const std::exception_ptr& exception) try {
  if (exception == nullptr) return {};
  std::rethrow_exception(exception);
} catch (...) {
  return CurrentExceptionAsStatus();
}

Status InferOutputs(std::string_view name, Span<ConstTensor> inputs,
                    Span<Attribute> attributes,
                    std::vector<TensorType>* outputs) try {
  if (outputs == nullptr) Fail({"InferOutputs: outputs is null"});
  outputs->clear();
  return catalog::Infer(catalog::Find(name), inputs, attributes, *outputs);
} catch (...) {
  return CurrentExceptionAsStatus();
}

}  // namespace jitkern
