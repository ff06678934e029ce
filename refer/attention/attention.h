// Attention, RoPE and conversion as scalar loops in double. Descriptions and
// arguments are valid, and have their defaults filled in.
#ifndef JITKERN_REFER_ATTENTION_ATTENTION_H_
#define JITKERN_REFER_ATTENTION_ATTENTION_H_

#include <cstdint>

#include "jit/attention/formula.h"
#include "jitkern/attention.h"

namespace jitkern::refer {

// One row of the output. It needs no workspace.
void Attend(const AttentionDesc& desc, const AttentionArgs& args,
            const attention::Formula& formula, int64_t batch, int64_t query,
            int64_t head);

// Writes only the elements that turn.
void RotateHeads(const RopeDesc& desc, const RopeArgs& args);

void ConvertHeads(DType from, DType to, const ConvertArgs& args);

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_ATTENTION_ATTENTION_H_
