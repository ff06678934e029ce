// Attention's two products. Each of these writes a whole attention::Kernel.
#ifndef JITKERN_GEN_ATTENTION_PRODUCTS_H_
#define JITKERN_GEN_ATTENTION_PRODUCTS_H_

#include "gen/x86/assembler.h"
#include "jit/attention/tile.h"

namespace jitkern::gen {

void EmitScore(Assembler& a, const attention::Shape& shape, bool wide,
               int rows);
void EmitAccumulate(Assembler& a, const attention::Shape& shape, bool wide,
                    int rows);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_ATTENTION_PRODUCTS_H_
