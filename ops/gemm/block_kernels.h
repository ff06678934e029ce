#ifndef JITKERN_OPS_GEMM_BLOCK_KERNELS_H_
#define JITKERN_OPS_GEMM_BLOCK_KERNELS_H_

#include <utility>
#include <vector>

#include "jit/gemm/block.h"
#include "jitkern/gemm.h"

namespace jitkern::internal {

// The kernels that a Gemm multiplies blocks with. They are all generated or all
// precompiled: the two round dot products differently, and which block a row
// falls in depends on the threads.
class BlockKernels {
 public:
  // Generates whatever `desc` may need that no earlier Gemm did. There are only
  // a few dozen kinds of block, so their code is shared and never freed.
  explicit BlockKernels(const GemmDesc& desc);
  explicit BlockKernels(const std::vector<BlockKind>& kinds);

  // With the geometry of the generated code, if there is any.
  const MicroKernels& precompiled() const { return precompiled_; }
  bool generated() const { return !generated_.empty(); }
  // Of the weights; null unless they are quantized.
  const QuantLayout* quant_layout() const { return quant_layout_; }
  // What they take quantized activations in.
  DotMethod dot_method() const { return dot_method_; }
  // Null if the precompiled kernels serve.
  const GeneratedBlocks* Generated(const BlockKind& kind) const;

 private:
  MicroKernels precompiled_;
  const QuantLayout* quant_layout_;
  DotMethod dot_method_ = DotMethod::kWords;
  std::vector<std::pair<BlockKind, GeneratedBlocks>> generated_;
};

// How B lies when it is not packed.
inline BLayout UnpackedLayout(const GemmDesc& desc) {
  return desc.transpose_b ? BLayout::kColumns : BLayout::kRows;
}

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_BLOCK_KERNELS_H_
