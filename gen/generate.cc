#include "gen/generate.h"

#include "gen/loops/skeletons.h"

namespace jitkern::gen {

MachineCode Generate(const ir::Program& program, const Target& target) {
  Assembler a(target, program.precision);
  EmitProgram(a, program);
  return a.Finish();
}

}  // namespace jitkern::gen
