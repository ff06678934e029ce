// The loop nests that run a program. Each writes one whole function.
#ifndef JITKERN_GEN_LOOPS_SKELETONS_H_
#define JITKERN_GEN_LOOPS_SKELETONS_H_

#include "gen/x86/assembler.h"
#include "jit/ir/program.h"

namespace jitkern::gen {

// Row by row, with one pass over a row for each stage of its reductions.
void EmitRows(Assembler& a, const ir::Program& program);

// A block of columns at a time, with one pass down the rows for each stage.
void EmitColumns(Assembler& a, const ir::Program& program);

// The one of the two that suits the program's reductions.
inline void EmitProgram(Assembler& a, const ir::Program& program) {
  program.reduced == ir::kByRow ? EmitColumns(a, program)
                                : EmitRows(a, program);
}

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_LOOPS_SKELETONS_H_
