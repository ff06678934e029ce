// One block of one panel, on its way from a source into its layout.
#ifndef JITKERN_JIT_QUANT_UNPACKED_BLOCK_H_
#define JITKERN_JIT_QUANT_UNPACKED_BLOCK_H_

#include <cstdint>

#include "jit/quant/layout.h"

namespace jitkern {

// A factor is held as the bits of its field.
struct UnpackedFactors {
  uint32_t scale[kPanelWidth];
  uint32_t offset[kPanelWidth];
  uint32_t code_sum[kPanelWidth];
};

// Only the parts that the layout has are read.
struct UnpackedBlock {
  uint32_t quads[kMaxBlock / kQuad][kPanelWidth];  // a byte for each code
  UnpackedFactors of_block;
  UnpackedFactors of_group[kMaxBlock / 16];
};

// Returns the end of what it wrote.
char* StoreFactors(const Factors& fields, const UnpackedFactors& factors,
                   char* to);

// For a layout whose groups are not long.
class BlockWriter {
 public:
  explicit BlockWriter(const QuantLayout& layout);

  char* Store(const UnpackedBlock& block, char* to) const;

 private:
  const QuantLayout& layout_;
  CodePieces pieces_[kMaxGroup / kQuad];
};

}  // namespace jitkern

#endif  // JITKERN_JIT_QUANT_UNPACKED_BLOCK_H_
