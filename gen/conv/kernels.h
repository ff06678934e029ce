#ifndef JITKERN_GEN_CONV_KERNELS_H_
#define JITKERN_GEN_CONV_KERNELS_H_

#include "gen/machine_code.h"
#include "jit/conv/channelwise.h"
#include "jit/target/target.h"
#include "jitkern/conv.h"

namespace jitkern::gen {

// Takes a WindowRow, whose `pixels` counts groups of `group` neighbours. Those
// share their loads.
MachineCode GenerateChannelwise(const Target& target, const WindowShape& shape,
                                int group);

// Takes an EpilogueArgs, and works on C in place.
MachineCode GenerateConvEpilogue(const Target& target, const ConvDesc& desc);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_CONV_KERNELS_H_
