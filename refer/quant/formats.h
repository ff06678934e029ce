// GGUF's formats, each decoded from its definition, one weight at a time. They
// share nothing with packing, and so can judge it.
#ifndef JITKERN_REFER_QUANT_FORMATS_H_
#define JITKERN_REFER_QUANT_FORMATS_H_

#include <cstdint>

#include "jitkern/weight_format.h"

namespace jitkern::refer {

// Weight number `index` of a run of blocks.
float DecodeWeight(WeightFormat format, const void* blocks, int64_t index);

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_QUANT_FORMATS_H_
