#ifndef JITKERN_GEN_ATTENTION_KERNELS_H_
#define JITKERN_GEN_ATTENTION_KERNELS_H_

#include <cstddef>

#include "gen/machine_code.h"
#include "jit/attention/tile.h"
#include "jit/target/target.h"
#include "jitkern/attention.h"

namespace jitkern::gen {

// Where a tile's kernels start in the code.
struct TileEntries {
  size_t score;
  size_t weigh;
  size_t accumulate;
};

struct AttentionEntries {
  TileEntries wide[attention::kMaxWideVectors];  // by vectors, less one
  TileEntries thin[attention::kMaxThinRows];     // by rows, less one
};

// The kernels of every tile, in one piece of code.
MachineCode GenerateAttention(const Target& target,
                              const attention::Shape& shape,
                              AttentionEntries& entries);

// Functions of a pointer to RopeArgs or ConvertArgs, with no default stride
// left. The first writes only the elements that turn.
MachineCode GenerateRope(const Target& target, const RopeDesc& desc);
MachineCode GenerateConverter(const Target& target, DType from, DType to);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_ATTENTION_KERNELS_H_
