#ifndef JITKERN_JIT_GEMM_EPILOGUE_H_
#define JITKERN_JIT_GEMM_EPILOGUE_H_

#include <cstdint>

#include "jitkern/kernel_types.h"

namespace jitkern {

// C = activation(sums + beta * C) + residual, rounded after each operation. If
// it is gated, C = activation(gate) * (sums + beta * C) + residual.
struct EpilogueKind {
  float beta = 0;
  KernelType activation = kVIdentity;
  bool residual = false;
  bool gated = false;
};

// Leading dimensions are in elements. The sums may be overwritten. They may be
// C itself, unless the old C is needed for beta or as the residual.
struct EpilogueArgs {
  int64_t rows;
  int64_t columns;
  float* sums;
  int64_t ld_sums;
  const float* residual;
  int64_t ldr;
  float* c;
  int64_t ldc;
  float* gate;  // laid out like the sums, and may be overwritten too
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

// Work on each block of C in place of the description's beta, activation and
// residual. It runs on the executor's threads, and must not throw.
struct BlockEpilogue {
  void (*run)(const void* context, const SummedBlock& block) = nullptr;
  const void* context = nullptr;
  // If so, the sums are on the stack, and C is as it was before the call.
  bool reads_c = false;
};

// Calls `finish`, which must outlive it, with each block.
template <class Finish>
BlockEpilogue EpilogueOf(const Finish& finish) {
  return {[](const void* own, const SummedBlock& block) {
            (*static_cast<const Finish*>(own))(block);
          },
          &finish};
}

}  // namespace jitkern

#endif  // JITKERN_JIT_GEMM_EPILOGUE_H_
