// One block of one panel, on its way between a source and its layout.
#ifndef JITKERN_JIT_QUANT_UNPACKED_BLOCK_H_
#define JITKERN_JIT_QUANT_UNPACKED_BLOCK_H_

#include <cstdint>

#include "jit/quant/layout.h"

namespace jitkern {

// A word for each column of a panel.
using Lanes = uint32_t[kPanelWidth];

// A factor is held as the bits of its field.
struct UnpackedFactors {
  Lanes scale;
  Lanes offset;
  Lanes code_sum;
};

// Only the parts that the layout has are read.
struct UnpackedBlock {
  Lanes quads[kMaxBlock / kQuad];  // a byte for each code
  UnpackedFactors of_block;
  UnpackedFactors of_group[kMaxBlock / 16];
};

// Returns the end of what it wrote.
char* StoreFactors(const Factors& fields, const UnpackedFactors& factors,
                   char* to);

// The blocks of a panel, for a layout whose groups are not long. Both calls
// return the end of the block.
class PanelBlocks {
 public:
  explicit PanelBlocks(const QuantLayout& layout);

  char* Store(const UnpackedBlock& block, char* to) const;
  const char* Load(const char* from, UnpackedBlock& block) const;

 private:
  const QuantLayout& layout_;
  CodePieces pieces_[kMaxGroup / kQuad];
};

}  // namespace jitkern

#endif  // JITKERN_JIT_QUANT_UNPACKED_BLOCK_H_
