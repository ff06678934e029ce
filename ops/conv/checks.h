// What Conv and Pooling refuse. `owner` is the one that messages name.
#ifndef JITKERN_OPS_CONV_CHECKS_H_
#define JITKERN_OPS_CONV_CHECKS_H_

#include "jitkern/conv.h"

namespace jitkern::internal {

ConvDesc Checked(const ConvDesc& desc);
PoolingDesc Checked(const PoolingDesc& desc);

ImageSize OutputSize(const ConvDesc& desc, ImageSize input);
ImageSize OutputSize(const PoolingDesc& desc, ImageSize input);

// Returns whether there is anything to write.
bool CheckImages(const char* owner, const ImageArgs& args, int64_t channels,
                 ImageSize output, int64_t out_channels);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_CHECKS_H_
