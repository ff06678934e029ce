// Attention's two products. Each of these writes a whole attention::Kernel.
#ifndef JITKERN_GEN_ATTENTION_PRODUCTS_H_
#define JITKERN_GEN_ATTENTION_PRODUCTS_H_

#include "gen/x86/assembler.h"
#include "jit/attention/tile.h"

namespace jitkern::gen {

void EmitWideScore(Assembler& a, const attention::Shape& shape, int rows);
void EmitWideAccumulate(Assembler& a, const attention::Shape& shape, int rows);
void EmitNarrowScore(Assembler& a, const attention::Shape& shape, int rows);
void EmitNarrowAccumulate(Assembler& a, const attention::Shape& shape,
                          int rows);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_ATTENTION_PRODUCTS_H_
