// The checks on tensors that built-in and users' kernels share. They run on
// every call, so they are inline; the functions that throw are out of line.
#ifndef JITKERN_HELPER_CATALOG_OPERANDS_H_
#define JITKERN_HELPER_CATALOG_OPERANDS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "helper/catalog/registry.h"
#include "jit/base/error.h"
#include "jitkern/tensor.h"

namespace jitkern::catalog {

// Says which operand a message is about. Inputs are numbered before outputs.
struct OperandRef {
  const Kernel& kernel;
  size_t index;
};

// "input x" or "output y".
std::string Describe(OperandRef operand);

[[noreturn, gnu::cold]] void FailCount(const Kernel& kernel, bool of_inputs,
                                       size_t given);
[[noreturn, gnu::cold]] void FailDType(OperandRef operand, DType given,
                                       Span<DType> wanted);
[[noreturn, gnu::cold]] void FailShape(OperandRef operand, const Shape& given,
                                       std::string_view reason);
[[noreturn, gnu::cold]] void FailAddress(OperandRef operand, bool is_null,
                                         int alignment);
[[noreturn, gnu::cold]] void FailOverlap(OperandRef output, OperandRef other);

inline void CheckAddress(OperandRef operand, const ByteRange& range,
                         int element_bytes) {
  if (range.data == nullptr || (range.begin() & (element_bytes - 1)) != 0) {
    FailAddress(operand, range.data == nullptr, element_bytes);
  }
}

// Whether the shapes differ at most in axes of length 1.
bool SameLayout(const Shape& a, const Shape& b);

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_OPERANDS_H_
