// Matches tensors against a built-in kernel's signature. Their errors do
// not name the kernel; the caller adds that.
#ifndef JITKERN_HELPER_CATALOG_ARGUMENTS_H_
#define JITKERN_HELPER_CATALOG_ARGUMENTS_H_

#include <vector>

#include "helper/catalog/entry.h"
#include "helper/catalog/registry.h"

namespace jitkern::catalog {

// Checks the dtypes, shapes, pointers, indices and attributes of a call.
Arguments CheckArguments(const Kernel& kernel, Span<ConstTensor> inputs,
                         Span<Tensor> outputs, Span<Attribute> attributes);

// Checks the inputs' types and the attributes, and appends the outputs' types.
void InferBuiltIn(const Kernel& kernel, Span<ConstTensor> inputs,
                  Span<Attribute> attributes, std::vector<TensorType>& outputs);

// The argument of the kernel's lookup for these inputs, whose data is not read.
LookupAttr AttrFor(const Kernel& kernel, Span<ConstTensor> inputs,
                   Span<Attribute> attributes);

// The shape of `operand` for these leading axes and sizes.
Shape ShapeOf(const Operand& operand, Span<int64_t> leading,
              const std::array<int, kMaxSizes>& sizes);

inline Function BestFunction(KernelType type, Precision precision,
                             const LookupAttr& attr) {
  return std::visit(
      [&](const auto& held) { return internal::Best(type, precision, held); },
      attr);
}

inline void Run(const Entry& entry, Function kernel,
                const Arguments& arguments) {
  entry.run[static_cast<int>(arguments.precision)](kernel, arguments);
}

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_ARGUMENTS_H_
