// A copy between two arrays, each with any strides.
#ifndef JITKERN_JIT_BASE_STRIDED_COPY_H_
#define JITKERN_JIT_BASE_STRIDED_COPY_H_

#include <cstddef>
#include <cstdint>

namespace jitkern {

struct CopyLoop {
  int64_t count = 1;
  int64_t from_stride = 0;
  int64_t to_stride = 0;
};

// Strides are in bytes. The arrays do not overlap.
struct StridedCopy {
  const std::byte* from;
  std::byte* to;
  int64_t element_bytes;  // 1, 2, 4 or 8
  CopyLoop columns;
  CopyLoop rows = {};
  CopyLoop batches = {};
};

// The first rows and columns of each batch.
struct Corner {
  int64_t rows;
  int64_t columns;
};

}  // namespace jitkern

#endif  // JITKERN_JIT_BASE_STRIDED_COPY_H_
