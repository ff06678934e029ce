// Instructions that convert between the assembler's element type and narrower
// ones.
#ifndef JITKERN_GEN_X86_CONVERSIONS_H_
#define JITKERN_GEN_X86_CONVERSIONS_H_

#include "gen/x86/assembler.h"
#include "jitkern/tensor.h"

namespace jitkern::gen {

// Fills `to` from as many elements of `type`, which are in memory or at the low
// end of a register.
void EmitWiden(Assembler& a, const Xbyak::Xmm& to, const Xbyak::Operand& from,
               DType type);

// Packs the lanes of `from` at the low end of `to`, as elements of `type`. An
// 8-bit integer must be in range. For kBF16, `from` has the bits of each in a
// 4-byte word.
void EmitNarrow(Assembler& a, const Xbyak::Xmm& to, const Xbyak::Xmm& from,
                DType type);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_X86_CONVERSIONS_H_
