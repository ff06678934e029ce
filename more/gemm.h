#ifndef JITKERN_MORE_GEMM_H_
#define JITKERN_MORE_GEMM_H_

#include "jit/matmul_block.h"

namespace jitkern::more {

namespace avx2 {
extern const BlockFunctions kBlockFunctions;
}
namespace avx512 {
extern const BlockFunctions kBlockFunctions;
}

}  // namespace jitkern::more

#endif  // JITKERN_MORE_GEMM_H_
