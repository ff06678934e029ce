// What a Gemm or an IntegerGemm is made of.
#ifndef JITKERN_OPS_GEMM_ENGINE_H_
#define JITKERN_OPS_GEMM_ENGINE_H_

#include <cstdint>
#include <optional>

#include "jit/target/target.h"
#include "jitkern/executor.h"
#include "jitkern/gemm.h"
#include "ops/epilogue.h"
#include "ops/gemm/block_kernels.h"
#include "ops/gemm/panels.h"
#include "ops/gemm/route.h"
#include "ops/workspace.h"

namespace jitkern::internal {

class GemmEngine {
 public:
  // These take a checked description. Tests block for smaller caches than the
  // CPU's, so that they need only small sizes.
  explicit GemmEngine(const GemmDesc& desc);
  GemmEngine(const GemmDesc& desc, const Caches& caches);

  const GemmDesc& desc() const { return desc_; }
  const LayoutId& layout() const { return layout_; }
  const Target& target() const { return target_; }

  // The kernels that multiply so many rows by these weights, which may be null.
  const BlockKernels& KernelsFor(const PackedWeights* weights,
                                 int64_t rows) const;
  // Has no layout unless the weights are quantized.
  QuantProblem QuantProblemOf(int64_t k, const BlockKernels& kernels) const;

  // Whether its product with `weights` quantizes A to the bytes that the
  // other's does, however many rows it has.
  bool QuantizesLike(const PackedWeights* weights, const GemmEngine& other,
                     const PackedWeights* other_weights) const;

  // Reads only the sizes.
  WorkspaceNeeds Needs(const GemmArgs& args, bool routed = false) const;
  // With the description's epilogue. Any experts have been checked.
  void Run(const IntegerGemmArgs& args, const Executor& executor,
           Span<Expert> experts = {}, const Route* route = nullptr) const;

 private:
  int64_t LeastPairedRows(const PackedWeights* weights) const;

  GemmDesc desc_;
  LayoutId layout_;
  Target target_;
  BlockKernels kernels_;
  std::optional<BlockKernels> paired_kernels_;  // where those may be faster
  Epilogue epilogue_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_ENGINE_H_
