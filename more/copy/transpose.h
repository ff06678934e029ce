#ifndef JITKERN_MORE_COPY_TRANSPOSE_H_
#define JITKERN_MORE_COPY_TRANSPOSE_H_

#include "jit/base/strided_copy.h"

namespace jitkern::more {

// The first rows and columns of each batch.
struct Corner {
  int64_t rows;
  int64_t columns;
};

// For a copy whose source has neighbours along the rows loop, and whose target
// has them along the columns. Gives the part that it has copied: it leaves what
// vectors cannot reach.
namespace avx2 {
Corner Transpose(const StridedCopy& copy);
}
namespace avx512 {
Corner Transpose(const StridedCopy& copy);
}

}  // namespace jitkern::more

#endif  // JITKERN_MORE_COPY_TRANSPOSE_H_
