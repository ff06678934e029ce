// The code that a Gemm runs.
#ifndef JITKERN_GEN_GEMM_BLOCK_H_
#define JITKERN_GEN_GEMM_BLOCK_H_

#include "gen/machine_code.h"
#include "jit/gemm/block.h"
#include "jit/target/target.h"

namespace jitkern::gen {

// A BlockKernel for exactly `rows`, up to kFewRows, or with 0 for any number.
MachineCode GenerateBlock(const Target& target, const BlockKind& kind,
                          int rows);

// The usual tiles of those.
Geometry BlockGeometry(const Target& target, const BlockKind& kind);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_GEMM_BLOCK_H_
