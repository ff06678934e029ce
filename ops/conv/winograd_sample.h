// Looks at a few places of a call's images, to see whether the direct method
// would serve it better. The places depend on the sizes alone.
#ifndef JITKERN_OPS_CONV_WINOGRAD_SAMPLE_H_
#define JITKERN_OPS_CONV_WINOGRAD_SAMPLE_H_

#include "ops/conv/algorithm.h"

namespace jitkern::internal {

// Each tile that fails its test costs more than in a direct convolution.
bool MostTilesAreInRange(const ConvCall& call);

// Whether an image without padding seems to be one colour. Its outputs are then
// all equal, and a norm would magnify the pattern of a large tile's rounding.
bool HasFlatImage(const ConvCall& call);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_WINOGRAD_SAMPLE_H_
