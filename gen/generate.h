#ifndef JITKERN_GEN_GENERATE_H_
#define JITKERN_GEN_GENERATE_H_

#include "gen/machine_code.h"
#include "jit/base/key.h"
#include "jit/conv/channelwise.h"
#include "jit/conv/winograd.h"
#include "jit/gemm/block.h"
#include "jit/ir/program.h"
#include "jit/target/target.h"

namespace jitkern::gen {

// The built-in kernel for a valid key. The target has AVX2 at least.
MachineCode Generate(const Key& key, const Target& target);

// A function that runs `program`, which was built for the target's ISA.
MachineCode Generate(const ir::Program& program, const Target& target);

// A BlockKernel for exactly `rows`, up to kFewRows, or with 0 for any number.
MachineCode GenerateBlock(const Target& target, const BlockKind& kind,
                          int rows);

// The usual tiles of those.
Geometry BlockGeometry(const Target& target, const BlockKind& kind);

// Takes a WindowGroups, with groups of `group` neighbours.
MachineCode GenerateChannelwise(const Target& target, const WindowShape& shape,
                                int group, bool at_edge);

// Takes a WinogradArgs.
MachineCode GenerateWinograd(const Target& target, const WinogradShape& shape,
                             WinogradStep step);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_GENERATE_H_
