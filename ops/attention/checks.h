// Each of these throws Error for what is wrong, and fills in the defaults.
#ifndef JITKERN_OPS_ATTENTION_CHECKS_H_
#define JITKERN_OPS_ATTENTION_CHECKS_H_

#include "jitkern/attention.h"

namespace jitkern::internal {

AttentionDesc Checked(AttentionDesc desc);
RopeDesc Checked(RopeDesc desc);
void CheckConverter(DType from, DType to);

// The part of the next one that reads only the sizes.
void CheckSizes(const AttentionDesc& desc, const AttentionArgs& args);

// The stride of an axis that has one element or none becomes 0.
AttentionArgs Checked(const AttentionDesc& desc, AttentionArgs args);
RopeArgs Checked(const RopeDesc& desc, RopeArgs args);
ConvertArgs Checked(ConvertArgs args);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_ATTENTION_CHECKS_H_
