#ifndef JITKERN_JIT_BASE_BOUNDS_H_
#define JITKERN_JIT_BASE_BOUNDS_H_

#include <limits>

namespace jitkern {

// ReLU and Clip, which a kernel applies while its results are in registers:
// min(high, max(low, x)), where a NaN stays.
struct Bounds {
  bool operator==(const Bounds&) const = default;

  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

}  // namespace jitkern

#endif  // JITKERN_JIT_BASE_BOUNDS_H_
