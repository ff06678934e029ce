#ifndef JITKERN_MORE_SIMD_INDICES_H_
#define JITKERN_MORE_SIMD_INDICES_H_

#include <cstdint>

#include "jit/base/error.h"
#include "more/simd/vec.h"

namespace jitkern::more {
namespace {

// CheckIndices(), after a scan without branches: the sign bit is set in an
// index below 0, and in the last valid one less an index above it.
JITKERN_INLINE void GuardIndices(KernelType kernel, const int64_t* indices,
                                 int64_t count, int64_t height) {
  using V = Vec<double>;  // for its bits
  const uint64_t last = static_cast<uint64_t>(height) - 1;
  const auto misfits = [&](int64_t i) JITKERN_BODY {
    const V index = V::Load(reinterpret_cast<const double*>(indices + i));
    return Or(index, SubBits(__builtin_bit_cast(double, last), index));
  };
  uint64_t signs = height;
  if (count >= V::kSize) {
    V lanes = misfits(count - V::kSize);
    for (int64_t i = 0; i < count - V::kSize; i += V::kSize) {
      lanes = Or(lanes, misfits(i));
    }
    lanes = CombineLanes(lanes, [](V a, V b) JITKERN_BODY { return Or(a, b); });
    signs |= __builtin_bit_cast(uint64_t, lanes.First());
  } else {
    for (int64_t i = 0; i < count; ++i) {
      signs |= indices[i] | (last - indices[i]);
    }
  }
  if (signs >> 63 != 0) [[unlikely]] {
    CheckIndices(kernel, indices, count, height);
  }
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_SIMD_INDICES_H_
