#ifndef JITKERN_REFER_GEMM_BLOCK_H_
#define JITKERN_REFER_GEMM_BLOCK_H_

#include "jit/gemm/block.h"

namespace jitkern::refer {

extern const MicroKernels kMicroKernels;

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_GEMM_BLOCK_H_
