// The checks on tensors that built-in and users' kernels share. They are inline
// because they run on every call; what they throw is not.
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
struct Place {
  const Kernel& kernel;
  size_t operand;
};

// "input x" or "output y".
std::string Describe(Place place);

[[noreturn, gnu::cold]] void FailCount(const Kernel& kernel, bool of_inputs,
                                       size_t given);
[[noreturn, gnu::cold]] void FailDType(Place place, DType given,
                                       Span<DType> wanted);
[[noreturn, gnu::cold]] void FailShape(Place place, const Shape& given,
                                       std::string_view complaint);
[[noreturn, gnu::cold]] void FailAddress(Place place, bool is_null,
                                         int alignment);
[[noreturn, gnu::cold]] void FailOverlap(Place output, Place other);

// The memory of a tensor.
struct Extent {
  // Whether they overlap, given that neither is empty.
  bool Touches(const Extent& other) const {
    return begin - other.begin + bytes - 1 < bytes + other.bytes - 1;
  }
  bool operator==(const Extent&) const = default;

  uintptr_t begin;
  uint64_t bytes;
};

inline void CheckAddress(Place place, const Extent& extent, int element_bytes) {
  if (extent.begin == 0 || (extent.begin & (element_bytes - 1)) != 0) {
    FailAddress(place, extent.begin == 0, element_bytes);
  }
}

// Whether the shapes differ at most in axes of length 1.
bool SameLayout(const Shape& a, const Shape& b);

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_OPERANDS_H_
