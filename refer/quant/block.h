#ifndef JITKERN_REFER_QUANT_BLOCK_H_
#define JITKERN_REFER_QUANT_BLOCK_H_

#include "jit/gemm/block.h"

namespace jitkern::refer {

extern const QuantKernels kQuantKernels;

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_QUANT_BLOCK_H_
