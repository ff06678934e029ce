#include "jit/quant/block_mover.h"

#include <emmintrin.h>

#include <algorithm>
#include <cstring>

namespace jitkern {
namespace {

// Sixteen codes of one column, or one quad of four columns.
using FourQuads [[gnu::vector_size(16)]] = uint32_t;

FourQuads LoadQuads(const void* from) {
  FourQuads quads;
  std::memcpy(&quads, from, sizeof(quads));
  return quads;
}

[[gnu::always_inline]] inline void Transpose(FourQuads (&square)[4]) {
  __m128 rows[4];
  std::memcpy(rows, square, sizeof(rows));
  _MM_TRANSPOSE4_PS(rows[0], rows[1], rows[2], rows[3]);
  std::memcpy(square, rows, sizeof(rows));
}

}  // namespace

void BlockMover::Codes(int first, int count, FileBits bits) const {
  const uint32_t mask = ((1U << bits.width) - 1) * kEachByte;
  // A bias of codes is their top bit.
  const uint32_t flip = bits.bias * kEachByte;
  for (int done = 0; done < count; done += 4 * kQuad) {
    Lanes* quads = unpacked_.quads + (first + done) / kQuad;
    for (int column = 0; column < kPanelWidth; column += 4) {
      FourQuads square[4];
      if (to_file_) {
        for (int i = 0; i < 4; ++i) square[i] = LoadQuads(&quads[i][column]);
        Transpose(square);
        for (int i = 0; i < 4; ++i) {
          uint8_t* to = blocks_[column + i] + bits.at + done;
          const FourQuads own = ((square[i] >> bits.to) & mask) ^ flip;
          const FourQuads all = LoadQuads(to) | own << bits.first;
          std::memcpy(to, &all, sizeof(all));
        }
        continue;
      }
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i)
        square[i] = LoadQuads(blocks_[column + i] + bits.at + done);
      Transpose(square);
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        FourQuads codes = ((square[i] >> bits.first) & mask) ^ flip;
        if (bits.to > 0)
          codes = LoadQuads(&quads[i][column]) | codes << bits.to;
        std::memcpy(&quads[i][column], &codes, sizeof(codes));
      }
    }
  }
}

void BlockMover::FifthBits(int at) const {
  for (int column = 0; column < kPanelWidth; ++column) {
    uint32_t word = 0;
    std::memcpy(&word, blocks_[column] + at, sizeof(word));
    // One product copies bit i to bit 8i + 4, and the other that to bit 28 + i.
    for (int quad = 0; quad < 8; ++quad) {
      uint32_t& codes = unpacked_.quads[quad][column];
      if (to_file_) {
        word |= ((codes & 16 * kEachByte) * 0x01020408 >> 28) << kQuad * quad;
      } else {
        codes |= (word >> kQuad * quad & 15) * 0x02040810 & 16 * kEachByte;
      }
    }
    if (to_file_) std::memcpy(blocks_[column] + at, &word, sizeof(word));
  }
}

void BlockMover::Factor(Lanes& factor, FileBits bits) const {
  const uint32_t mask = (1U << bits.width) - 1;
  const int last = bits.at + (bits.first + bits.width - 1) / 8;
  if (to_file_) {
    for (int column = 0; column < kPanelWidth; ++column) {
      const uint32_t own = ((factor[column] >> bits.to) + bits.bias) & mask;
      blocks_[column][bits.at] |= own << bits.first;
      blocks_[column][last] |= own << bits.first >> 8;
    }
    return;
  }
  Lanes words;
#pragma GCC unroll 4
  for (int column = 0; column < kPanelWidth; ++column)
    words[column] = blocks_[column][bits.at] | blocks_[column][last] << 8;
  if (bits.to == 0) std::ranges::fill(factor, 0);
  for (int column = 0; column < kPanelWidth; ++column) {
    const uint32_t own = (words[column] >> bits.first & mask) - bits.bias;
    factor[column] |= own << bits.to;
  }
}

// The two least are subnormal.
void BlockMover::PowerOfTwo(Lanes& factor, int at) const {
  for (int column = 0; column < kPanelWidth; ++column) {
    uint8_t& byte = blocks_[column][at];
    uint32_t& bits = factor[column];
    if (to_file_) {
      byte = bits < 0x80 ? bits >> 6 : (bits >> 7) + 1;
    } else {
      bits = byte < 2 ? 0x20 << byte : (byte - 1) << 7;
    }
  }
}

}  // namespace jitkern
