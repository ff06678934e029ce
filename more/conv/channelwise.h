#ifndef JITKERN_MORE_CONV_CHANNELWISE_H_
#define JITKERN_MORE_CONV_CHANNELWISE_H_

#include "jit/conv/channelwise.h"

namespace jitkern::more {

namespace avx2 {
void ChannelwiseRow(const WindowShape& shape, const WindowRow& row);
}
namespace avx512 {
void ChannelwiseRow(const WindowShape& shape, const WindowRow& row);
}

}  // namespace jitkern::more

#endif  // JITKERN_MORE_CONV_CHANNELWISE_H_
