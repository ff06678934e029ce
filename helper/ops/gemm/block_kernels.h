// The kernels that a Gemm multiplies blocks with: generated where possible, or
// else intrinsic, or else the reference.
#ifndef JITKERN_HELPER_OPS_GEMM_BLOCK_KERNELS_H_
#define JITKERN_HELPER_OPS_GEMM_BLOCK_KERNELS_H_

#include "jit/gemm/block.h"
#include "jitkern/gemm.h"

namespace jitkern::internal {

class BlockKernels {
 public:
  // Generates whatever `desc` may need that no earlier Gemm did. There are only
  // a few dozen kinds of block, so their code is shared and never freed.
  explicit BlockKernels(const GemmDesc& desc);

  void Multiply(BLayout layout, DType weights, Prefetch prefetch,
                const Block& block) const;
  const BlockFunctions& precompiled() const { return precompiled_; }

 private:
  bool transpose_a_;
  bool reproducible_;
  const BlockFunctions& precompiled_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_HELPER_OPS_GEMM_BLOCK_KERNELS_H_
