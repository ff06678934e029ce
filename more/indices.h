#ifndef JITKERN_MORE_INDICES_H_
#define JITKERN_MORE_INDICES_H_

#include <cstdint>

#include "jit/error.h"

namespace jitkern::more {
namespace {

// CheckIndices(), after a scan without branches that the compiler vectorises.
inline void GuardIndices(KernelType kernel, const int64_t* indices,
                         int64_t count, int64_t height) {
  const uint64_t last = static_cast<uint64_t>(height) - 1;
  uint64_t signs = height;
  for (int64_t i = 0; i < count; ++i) signs |= indices[i] | (last - indices[i]);
  if (signs >> 63 != 0) CheckIndices(kernel, indices, count, height);
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_INDICES_H_
