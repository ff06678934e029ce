#ifndef JITKERN_MORE_GEMM_BLOCK_H_
#define JITKERN_MORE_GEMM_BLOCK_H_

#include "jit/gemm/block.h"
#include "jitkern/kernel_types.h"

namespace jitkern::more {

namespace avx2 {
extern const BlockFunctions kBlockFunctions;
}
namespace avx512 {
extern const BlockFunctions kBlockFunctions;
}

#ifdef JITKERN_ISA
namespace JITKERN_ISA {

// MatMul is compiled with Gemm's blocks, so that the two share their tiles.
void MatMulOf(const float* a, const float* b, float* c,
              const matmul_attr_t* attr);
void MatMulOf(const double* a, const double* b, double* c,
              const matmul_attr_t* attr);

template <class T>
static constexpr typename MatMulTuple<T>::func_type MatMul = MatMulOf;

}  // namespace JITKERN_ISA
#endif

}  // namespace jitkern::more

#endif  // JITKERN_MORE_GEMM_BLOCK_H_
