#ifndef JITKERN_MORE_GEMM_BLOCK_H_
#define JITKERN_MORE_GEMM_BLOCK_H_

#include "jit/gemm/block.h"

namespace jitkern::more {

#define JITKERN_DECLARE_MICRO_KERNELS(isa)       \
  namespace isa {                                \
  extern const MicroKernels kFloatMicroKernels;  \
  extern const MicroKernels kDoubleMicroKernels; \
  }
JITKERN_DECLARE_MICRO_KERNELS(avx2)
JITKERN_DECLARE_MICRO_KERNELS(avx512)
#undef JITKERN_DECLARE_MICRO_KERNELS

}  // namespace jitkern::more

#endif  // JITKERN_MORE_GEMM_BLOCK_H_
