// Views of dense, row-major memory that someone else owns.
#ifndef JITKERN_TENSOR_H_
#define JITKERN_TENSOR_H_

#include <cstdint>
#include <limits>

namespace jitkern {

enum class DType { kF32, kF64, kF16, kBF16, kI8, kI32, kI64, kBool };

// A size that is given with each call. Not -1, so that a negative size which
// was computed by mistake stays an error.
inline constexpr int64_t kDynamic = std::numeric_limits<int64_t>::min();

}  // namespace jitkern

#endif  // JITKERN_TENSOR_H_
