// Moves elements as they are: rows, fills, transposes and anything strided.
#ifndef JITKERN_OPS_COPY_H_
#define JITKERN_OPS_COPY_H_

#include <cstdint>

#include "jit/base/strided_copy.h"

namespace jitkern::internal {

// It touches no byte of the target but its elements. It may read the gaps
// between those of the source.
void Copy(StridedCopy copy);

// The same, with the loops' strides in floats.
void CopyFloats(const float* from, float* to, CopyLoop columns, CopyLoop rows,
                CopyLoop batches = {});

// to[column * to_stride + row] = from[row * from_stride + column]
void Transpose(const float* from, int64_t from_stride, int64_t rows,
               int64_t columns, float* to, int64_t to_stride);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_COPY_H_
