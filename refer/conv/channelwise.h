#ifndef JITKERN_REFER_CONV_CHANNELWISE_H_
#define JITKERN_REFER_CONV_CHANNELWISE_H_

#include "jit/conv/channelwise.h"

namespace jitkern::refer {

void ChannelwiseRow(const WindowShape& shape, const WindowRow& row);

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_CONV_CHANNELWISE_H_
