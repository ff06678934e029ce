// What a Gemm is made of. A graph uses it directly, to bring its own epilogue.
#ifndef JITKERN_HELPER_OPS_GEMM_ENGINE_H_
#define JITKERN_HELPER_OPS_GEMM_ENGINE_H_

#include <cstdint>

#include "helper/ops/gemm/block_kernels.h"
#include "helper/ops/gemm/epilogue.h"
#include "helper/ops/gemm/pack.h"
#include "jit/target/target.h"
#include "jitkern/executor.h"
#include "jitkern/gemm.h"

namespace jitkern::internal {

class GemmEngine {
 public:
  explicit GemmEngine(const GemmDesc& desc);
  // Blocks for other caches than the CPU's, so that tests need only small
  // sizes.
  GemmEngine(const GemmDesc& desc, const Caches& caches);

  const GemmDesc& desc() const { return desc_; }

  PackedWeights Pack(const WeightSource& source) const;
  static const Panels* PanelsOf(const PackedWeights& weights) {
    return weights.panels_.get();
  }

  void Run(const GemmArgs& args, const Executor& executor) const;
  void Run(const GemmArgs& args, const Executor& executor,
           const BlockEpilogue& epilogue) const;

 private:
  class Job;

  GemmDesc desc_;
  Target target_;
  BlockKernels kernels_;
  Epilogue epilogue_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_HELPER_OPS_GEMM_ENGINE_H_
