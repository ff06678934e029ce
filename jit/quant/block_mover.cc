#include "jit/quant/block_mover.h"

#include <emmintrin.h>

#include <cstring>

namespace jitkern {
namespace {

// Sixteen codes of one column, or a quad or a factor of four columns.
using FourWords [[gnu::vector_size(16)]] = uint32_t;

FourWords LoadWords(const void* from) {
  FourWords words;
  std::memcpy(&words, from, sizeof(words));
  return words;
}

[[gnu::always_inline]] inline void Transpose(FourWords (&square)[4]) {
  __m128 rows[4];
  std::memcpy(rows, square, sizeof(rows));
  _MM_TRANSPOSE4_PS(rows[0], rows[1], rows[2], rows[3]);
  std::memcpy(square, rows, sizeof(rows));
}

// Sixteen bytes of each of four blocks, which hold some bits of four quads in
// each run. A bias of codes is their top bit.
struct Square {
  void Read(Lanes* quads, int column) const {
    FourWords words[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i)
      words[i] = LoadWords(blocks[column + i] + bits.at);
    Transpose(words);
    for (int run = 0; run < runs; ++run, quads += run_quads) {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        FourWords codes = (words[i] & mask) ^ bits.bias * kEachByte;
        if (bits.to > 0)
          codes = LoadWords(&quads[i][column]) | codes << bits.to;
        std::memcpy(&quads[i][column], &codes, sizeof(codes));
        words[i] >>= bits.width;
      }
    }
  }

  void Write(const Lanes* quads, int column) const {
    FourWords words[4] = {};
    for (int run = 0; run < runs; ++run, quads += run_quads) {
      for (int i = 0; i < 4; ++i) {
        const FourWords codes =
            (LoadWords(&quads[i][column]) >> bits.to) & mask;
        words[i] |= (codes ^ bits.bias * kEachByte) << run * bits.width;
      }
    }
    Transpose(words);
    for (int i = 0; i < 4; ++i)
      std::memcpy(blocks[column + i] + bits.at, &words[i], sizeof(words[i]));
  }

  uint8_t* const* blocks;
  FileBits bits;
  int run_quads;
  int runs = 8 / bits.width;
  uint32_t mask = ((1U << bits.width) - 1) * kEachByte;
};

}  // namespace

void BlockMover::Codes(int first, int bytes, FileBits bits) const {
  const bool to_file = to_file_;
  Square square = {blocks_.data(), bits, bytes / kQuad};
  Lanes* quads = unpacked_.quads + first / kQuad;
  for (; bytes > 0;
       bytes -= 4 * kQuad, square.bits.at += 4 * kQuad, quads += 4) {
    for (int column = 0; column < kPanelWidth; column += 4)
      to_file ? square.Write(quads, column) : square.Read(quads, column);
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
  if (to_file_) {
    for (int column = 0; column < kPanelWidth; ++column) {
      const uint32_t own = ((factor[column] >> bits.to) + bits.bias) & mask;
      blocks_[column][bits.at] |= own << bits.first;
      blocks_[column][bits.at + 1] |= own << bits.first >> 8;
    }
    return;
  }
  const auto word = [&](int column) {
    uint16_t bytes;
    std::memcpy(&bytes, blocks_[column] + bits.at, sizeof(bytes));
    return bytes;
  };
#pragma GCC unroll 4
  for (int column = 0; column < kPanelWidth; column += 4) {
    FourWords own = {word(column), word(column + 1), word(column + 2),
                     word(column + 3)};
    own = ((own >> bits.first) & mask) - bits.bias;
    if (bits.to > 0) own = LoadWords(&factor[column]) | own << bits.to;
    std::memcpy(&factor[column], &own, sizeof(own));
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
