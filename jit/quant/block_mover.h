// Moves bits between a file's blocks and an UnpackedBlock, in either direction.
// So a format says only once where its bits lie.
#ifndef JITKERN_JIT_QUANT_BLOCK_MOVER_H_
#define JITKERN_JIT_QUANT_BLOCK_MOVER_H_

#include <array>
#include <cstdint>

#include "jit/quant/unpacked_block.h"

namespace jitkern {

// Some bits of a code or a factor. Its lowest must be moved first.
struct FileBits {
  int at;  // a byte of the file's block
  int first = 0;
  int width = 8;
  int to = 0;    // the bit that they become
  int bias = 0;  // which the file has added to them
};

class BlockMover {
 public:
  // A file's block for each column of a panel.
  using Blocks = std::array<uint8_t*, kPanelWidth>;
  enum class Direction { kFromFile, kToFile };

  // Blocks that are to be written start as zeros.
  BlockMover(Direction direction, const Blocks& blocks, UnpackedBlock& unpacked)
      : to_file_(direction == Direction::kToFile),
        blocks_(blocks),
        unpacked_(unpacked) {}

  UnpackedFactors& of_block() const { return unpacked_.of_block; }
  UnpackedFactors& of_group(int i) const { return unpacked_.of_group[i]; }

  // Of the codes from `first` on, all that so many bytes hold. The lowest bits
  // of the bytes are one run of codes, the next bits the next run, and so on.
  // Both counts are multiples of 16.
  void Codes(int first, int bytes, FileBits bits) const;
  // Of 32 codes, from a word that has a bit for each.
  void FifthBits(int at) const;
  // From the two bytes at `bits.at`.
  void Factor(Lanes& factor, FileBits bits) const;
  // A bf16 of 2^(byte - 128).
  void PowerOfTwo(Lanes& factor, int at) const;

 private:
  const bool to_file_;
  const Blocks& blocks_;
  UnpackedBlock& unpacked_;
};

}  // namespace jitkern

#endif  // JITKERN_JIT_QUANT_BLOCK_MOVER_H_
