#include "gen/generate.h"

#include "gen/kernels/kernels.h"
#include "gen/loops/skeletons.h"

namespace jitkern::gen {

void Define(Assembler& a, const std::function<void(Builder&)>& define) {
  Builder builder(a.target().isa, a.precision());
  define(builder);
  EmitProgram(a, builder.program());
}

MachineCode Generate(const Key& key, const Target& target) {
  Assembler a(target, key.precision);
#define JITKERN_EMIT(name) \
  if (key.type == k##name) Emit##name(a, key);
  JITKERN_FOR_EACH_KERNEL(JITKERN_EMIT)
#undef JITKERN_EMIT
  return a.Finish();
}

MachineCode Generate(const ir::Program& program, const Target& target) {
  Assembler a(target, program.precision);
  EmitProgram(a, program);
  return a.Finish();
}

}  // namespace jitkern::gen
