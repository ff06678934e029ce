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

// A block of C that has just been summed, and is still in the cache.
struct SummedBlock {
  int64_t batch;  // which matrix
  int64_t row;    // where in it the block starts
  int64_t column;
  int64_t rows;
  int64_t columns;
  // alpha * A * B + bias, from the block's first element.
  float* sums;
  int64_t ld_sums;
  float* c;  // the block's first element, which `sums` may be too
};

// Work on each block of C in place of the description's beta, activation and
// residual. It runs on the executor's threads, and must not throw.
struct BlockEpilogue {
  void (*run)(const void* context, const SummedBlock& block) = nullptr;
  const void* context = nullptr;
  // If so, the sums are on the stack, and C is as it was before the call.
  bool reads_c = false;
};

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
