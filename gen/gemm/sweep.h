// Covers one block of a product with tiles: strips of columns from left to
// right, and the tiles of a strip from top to bottom.
#ifndef JITKERN_GEN_GEMM_SWEEP_H_
#define JITKERN_GEN_GEMM_SWEEP_H_

#include "gen/gemm/product.h"
#include "gen/x86/assembler.h"
#include "gen/x86/frame.h"

namespace jitkern::gen {

// Takes what `product` needs beside the registers that point at A, B and C.
ProductRegisters TakeProductRegisters(Frame& frame, const Product& product,
                                      const Xbyak::Reg64& a,
                                      const Xbyak::Reg64& b,
                                      const Xbyak::Reg64& c);

// Overwrites all of `registers`. Extents m and n must be positive.
void EmitSweep(Assembler& a, const Product& product,
               const ProductRegisters& registers, int strip_columns);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_GEMM_SWEEP_H_
