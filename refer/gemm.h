#ifndef JITKERN_REFER_GEMM_H_
#define JITKERN_REFER_GEMM_H_

#include "jit/matmul_block.h"

namespace jitkern::refer {

extern const BlockFunctions kBlockFunctions;

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_GEMM_H_
