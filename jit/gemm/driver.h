// Runs the block loop, for a Gemm or the intrinsic MatMul.
#ifndef JITKERN_JIT_GEMM_DRIVER_H_
#define JITKERN_JIT_GEMM_DRIVER_H_

#include <cstdint>

#include "jit/base/index_range.h"
#include "jit/gemm/block.h"
#include "jit/gemm/epilogue.h"
#include "jit/gemm/planner.h"

namespace jitkern {

// B, and what goes with its columns. The pointers after `data` are as in
// Block. They and the epilogue are for floats.
struct GemmWeights {
  const void* data = nullptr;
  const float* scales = nullptr;
  const float* alpha = nullptr;
  const float* bias = nullptr;
  const Bounds* bounds = nullptr;
  LargePairs large = {};  // if the product may saturate
};

// One product of a batch, and the code that computes it.
struct GemmRun {
  const GemmProblem& problem;
  const GemmPlan& plan;
  const MicroKernels& kernels;
  const void* a;
  GemmWeights b;
  void* c;
  int64_t c_stride;
  GemmWeights gate = {};  // for Sums::kGated
  bool integer_c = false;
  const GeneratedBlocks* generated = nullptr;  // in place of kernels.multiply
  BlockEpilogue epilogue = {};
  int64_t batch = 0;  // for the epilogue to know
};

// Computes these rows and columns of C. The columns start at a whole panel.
void RunGemm(const GemmRun& run, IndexRange rows, IndexRange columns);

}  // namespace jitkern

#endif  // JITKERN_JIT_GEMM_DRIVER_H_
