// The macro-kernel covers one block of C with micro-kernels: strips of columns
// from left to right, and the tiles of a strip from top to bottom.
#ifndef JITKERN_GEN_GEMM_MACRO_KERNEL_H_
#define JITKERN_GEN_GEMM_MACRO_KERNEL_H_

#include "gen/gemm/block_spec.h"
#include "gen/x86/assembler.h"
#include "gen/x86/frame.h"

namespace jitkern::gen {

// Takes what `spec` needs beside the registers that point at A, B and C.
BlockRegisters TakeBlockRegisters(Frame& frame, const BlockSpec& spec,
                                  const Xbyak::Reg64& a, const Xbyak::Reg64& b,
                                  const Xbyak::Reg64& c, int strip_columns);

// Overwrites all of `registers`. Extents m and n must be positive.
void EmitMacroKernel(Assembler& a, const BlockSpec& spec,
                     const BlockRegisters& registers, int strip_columns);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_GEMM_MACRO_KERNEL_H_
