// The reference's part of helper/runtime/tier.h.
#ifndef JITKERN_REFER_EXPORTS_H_
#define JITKERN_REFER_EXPORTS_H_

#include "jit/base/kernel_list.h"
#include "jit/conv/channelwise.h"
#include "jit/gemm/block.h"
#include "jit/integers/loops.h"

namespace jitkern::refer {

extern const KernelTables kKernels;
extern const MicroKernels kMicroKernels;
extern const QuantKernels kQuantKernels;
extern const IntegerLoops kIntegerLoops;
void ChannelwiseRow(const WindowShape& shape, const WindowRow& row);

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_EXPORTS_H_
