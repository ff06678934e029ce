#ifndef JITKERN_GEN_GENERATE_H_
#define JITKERN_GEN_GENERATE_H_

#include "gen/machine_code.h"
#include "jit/base/key.h"
#include "jit/ir/program.h"
#include "jit/target/target.h"

namespace jitkern::gen {

// The built-in kernel for a valid key. The target has AVX2 at least.
MachineCode Generate(const Key& key, const Target& target);

// A function that runs `program`, which was built for the target's ISA.
MachineCode Generate(const ir::Program& program, const Target& target);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_GENERATE_H_
