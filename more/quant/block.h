#ifndef JITKERN_MORE_QUANT_BLOCK_H_
#define JITKERN_MORE_QUANT_BLOCK_H_

#include "jit/gemm/block.h"

namespace jitkern::more::JITKERN_ISA {

extern const QuantKernels kQuantKernels;

}  // namespace jitkern::more::JITKERN_ISA

#endif  // JITKERN_MORE_QUANT_BLOCK_H_
