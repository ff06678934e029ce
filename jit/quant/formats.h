// The formats of model files, and the layouts that they are packed in.
#ifndef JITKERN_JIT_QUANT_FORMATS_H_
#define JITKERN_JIT_QUANT_FORMATS_H_

#include <cstdint>
#include <span>

#include "jit/quant/block_mover.h"
#include "jit/quant/layout.h"
#include "jit/quant/unpacked_block.h"
#include "jitkern/weight_format.h"

namespace jitkern {

// A format of GGUF. Its blocks are those of its layout.
struct BlockFormat {
  WeightFormat format;
  int block_bytes;
  void (*move)(const BlockMover& mover);
  QuantLayout layout;
};

std::span<const BlockFormat> BlockFormats();

// Null for a format that is not GGUF's.
const BlockFormat* FindBlockFormat(WeightFormat format);

// Throws Error unless a row of `k` weights is whole blocks.
void CheckWholeBlocks(const char* owner, WeightFormat format, int64_t k);

constexpr bool IsGrouped(WeightFormat format) {
  return format == WeightFormat::kGroups4 || format == WeightFormat::kGroups8;
}

inline bool IsKnown(WeightFormat format) {
  return format == WeightFormat::kPlain || IsGrouped(format) ||
         format == WeightFormat::kPairs8 || FindBlockFormat(format) != nullptr;
}

// For MatMulNBits, where a group is a block of the layout. Null if there is no
// such group size.
const QuantLayout* FindGroupedLayout(WeightFormat format, int64_t group_size,
                                     bool zero_points);

extern const QuantLayout kPairs8Layout;

// Plain int8 weights, for Compute::kI8; and those of an IntegerGemm.
extern const QuantLayout kSymmetricLayout;
extern const QuantLayout kZeroPointLayout;
// The latter without VNNI, as vpmaddubsw takes them.
extern const QuantLayout kSignedLayout;
// The same bytes, to be multiplied in pairs. Only generated code reads them so.
extern const QuantLayout kSignedPairsLayout;

// Unpacks `count` codes of 4 bits, low nibble first, or of 8.
void UnpackGroupedCodes(const uint8_t* from, int bits, int count, int column,
                        UnpackedBlock& to);

}  // namespace jitkern

#endif  // JITKERN_JIT_QUANT_FORMATS_H_
