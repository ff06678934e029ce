// The code that a Gemm runs.
#ifndef JITKERN_GEN_KERNELS_GEMM_H_
#define JITKERN_GEN_KERNELS_GEMM_H_

#include "gen/machine_code.h"
#include "jit/gemm_epilogue.h"
#include "jit/matmul_block.h"
#include "jit/target.h"

namespace jitkern::gen {

// A BlockKernel.
MachineCode GenerateBlock(const Target& target, const BlockKind& kind);

// A function of a `const EpilogueArgs*`.
MachineCode GenerateEpilogue(const Target& target, const EpilogueKind& kind);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_GEMM_H_
