#ifndef JITKERN_JIT_GEMM_EPILOGUE_H_
#define JITKERN_JIT_GEMM_EPILOGUE_H_

#include <cstddef>
#include <cstdint>

#include "jit/base/bounds.h"
#include "jitkern/kernel_types.h"

namespace jitkern {

struct Activation {
  enum Kind { kKernel, kClip, kLeakyRelu, kHardSwish };

  Kind kind = kKernel;
  KernelType kernel = kVIdentity;
  Bounds bounds = {};  // of kClip
  float slope = 0;     // of kLeakyRelu
};

enum class Residual { kNone, kBeforeActivation, kAfterActivation };

// jit/math/epilogue.h has the formula.
struct EpilogueKind {
  float beta = 0;
  Activation activation = {};
  Residual residual = Residual::kNone;
  bool gated = false;
};

// Leading dimensions are in elements. The sums may be C itself, unless the old
// C is needed for beta or as the residual.
struct EpilogueArgs {
  int64_t rows;
  int64_t columns;
  const float* sums;
  int64_t ld_sums;
  const float* residual;
  int64_t ldr;
  float* c;
  int64_t ldc;
  const float* gate;  // laid out like the sums
};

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
  float* c;     // the block's first element, which `sums` may be too
  float* gate;  // if gated: A * gate + gate_bias, laid out like the sums
};

// Work on each block of C. It runs on the executor's threads.
struct BlockEpilogue {
  void (*run)(const void* context, const SummedBlock& block,
              std::byte* scratch) = nullptr;
  const void* context = nullptr;
  // If so, the sums are on the stack, and C is as it was before the call.
  bool reads_c = false;
  // Whole cache lines, which the operation finds for each of its tasks.
  size_t scratch_bytes = 0;
  std::byte* scratch = nullptr;
};

// Calls `finish`, which must outlive it, with each block.
template <class Finish>
BlockEpilogue EpilogueOf(const Finish& finish) {
  return {
      [](const void* own, const SummedBlock& block, std::byte* /*scratch*/) {
        (*static_cast<const Finish*>(own))(block);
      },
      &finish};
}

}  // namespace jitkern

#endif  // JITKERN_JIT_GEMM_EPILOGUE_H_
