#ifndef JITKERN_JIT_GEMM_EPILOGUE_H_
#define JITKERN_JIT_GEMM_EPILOGUE_H_

#include <cstdint>

#include "jitkern/kernel_types.h"

namespace jitkern {

// C = activation(sums + beta * C) + residual, rounded after each operation.
struct EpilogueKind {
  float beta = 0;
  KernelType activation = kVIdentity;
  bool residual = false;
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
};

}  // namespace jitkern

#endif  // JITKERN_JIT_GEMM_EPILOGUE_H_
