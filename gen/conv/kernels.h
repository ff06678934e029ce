#ifndef JITKERN_GEN_CONV_KERNELS_H_
#define JITKERN_GEN_CONV_KERNELS_H_

#include "gen/machine_code.h"
#include "jit/conv/channelwise.h"
#include "jit/target/target.h"

namespace jitkern::gen {

// Takes a WindowGroups, with groups of `group` neighbours.
MachineCode GenerateChannelwise(const Target& target, const WindowShape& shape,
                                int group, bool at_edge);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_CONV_KERNELS_H_
