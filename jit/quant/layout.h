// How quantized weights lie in memory once they are packed. Every file format
// repacks into this one scheme.
//
// A panel holds 16 columns of B, as a run of blocks along K. A block is its
// factors and then its groups, and a group is its codes and then its factors:
//
//   | block's factors | codes | group's factors | codes | group's factors | ...
//
// Codes are unsigned. They come in lines of 64 bytes, with four neighbours in K
// for each column: a quad, which is what a dot instruction takes. A last line
// that needs only its low nibbles is folded: its second half lies in the high
// nibbles of its first.
//
// The functions are static, so that more/ exports no copy of them.
#ifndef JITKERN_JIT_QUANT_LAYOUT_H_
#define JITKERN_JIT_QUANT_LAYOUT_H_

#include <cstdint>

#include "jit/base/arithmetic.h"
#include "jit/gemm/packed_layout.h"
#include "jitkern/tensor.h"

namespace jitkern {

constexpr int kQuad = 4;
constexpr int kLineBytes = kPanelWidth * kQuad;
// Times a byte, this repeats it through a quad.
constexpr uint32_t kEachByte = 0x01010101;
// Of weights that are multiplied between two applications of their scales.
constexpr int kMaxGroup = 32;
constexpr int kMaxBlock = 256;

// In place of a group's size: all of K, or an even share of it if it is longer
// than kMaxLongGroup, past which a 32-bit sum could wrap.
constexpr int kLongGroup = 0;
constexpr int kMaxLongGroup = 1 << 15;

// A field of low nibbles shares its bytes with the next, of high ones.
enum class Nibble { kBoth, kLow, kHigh };

// One number for each column of a panel.
struct Field {
  DType type = DType::kF32;
  int element_bytes = 0;  // 0 if it is absent
  Nibble nibble = Nibble::kBoth;
};

template <class Bytes>
static constexpr Bytes NibbleOf(Field field, Bytes bytes) {
  return field.nibble == Nibble::kLow ? bytes & 15 : bytes >> 4;
}

// In this order. Where a block and its groups both have a scale, or an offset,
// it is their product that counts.
struct Factors {
  Field scale = {};
  Field offset = {};
  Field code_sum = {};  // over a long group that has zero points
};

// What a weight is, given its code.
enum class OffsetKind {
  kCentre,     // scale * (code - centre)
  kMinimum,    // scale * code + offset
  kZeroPoint,  // scale * (code - offset)
};

struct QuantLayout {
  const char* name = "";
  int bits = 8;
  int group = kMaxGroup;
  int block = group;
  OffsetKind offset = OffsetKind::kCentre;
  Factors of_group = {};
  Factors of_block = {};
  // Integer sums take this from each code, which keeps them short.
  int centre = 1 << (bits - 1);
  const uint8_t* table = nullptr;  // if set, the code for each stored value
  // Whether what is stored is code + centre, as a signed byte.
  bool is_signed = false;
  // Whether no pair of codes, from an even place, sums to over kLargestPair. If
  // they are signed: whether the large pairs are listed, as saturation.h says.
  bool has_small_pairs = false;
};

static constexpr bool IsLong(const QuantLayout& layout) {
  return layout.group == kLongGroup;
}

// Whether zero points are applied to the integer sums, which are then exact.
static constexpr bool HasIntegerZeroPoints(const QuantLayout& layout) {
  return IsLong(layout) && layout.offset == OffsetKind::kZeroPoint;
}

static constexpr bool HasFloatOffset(const QuantLayout& layout) {
  return layout.offset != OffsetKind::kCentre && !HasIntegerZeroPoints(layout);
}

// The bits in which a quad of codes differs from what is stored for it.
static constexpr uint32_t FlippedBits(const QuantLayout& layout) {
  return layout.is_signed ? 0x80 * kEachByte : 0;
}

// The weights that a micro-kernel takes in one step.
static constexpr int StepDepth(const QuantLayout& layout) {
  return IsLong(layout) ? 16 : layout.group;
}

static constexpr int64_t CodeBytes(const QuantLayout& layout, int64_t depth) {
  return depth * kPanelWidth / 8 * layout.bits;
}

// Of one step's codes.
static constexpr int LineCount(const QuantLayout& layout) {
  return CeilDiv(StepDepth(layout) / kQuad * layout.bits, 8);
}

static constexpr bool IsFolded(const QuantLayout& layout, int line) {
  return (line + 1) * kLineBytes > CodeBytes(layout, StepDepth(layout));
}

// From its start to that of the next.
static constexpr int Bytes(Field field) {
  if (field.nibble == Nibble::kLow) return 0;
  return kPanelWidth * field.element_bytes;
}

static constexpr int Bytes(const Factors& factors) {
  return Bytes(factors.scale) + Bytes(factors.offset) + Bytes(factors.code_sum);
}

// The bytes of a panel that one step moves on by, and the same with its share
// of the block's factors.
static constexpr int StepBytes(const QuantLayout& layout) {
  return static_cast<int>(CodeBytes(layout, StepDepth(layout))) +
         (IsLong(layout) ? 0 : Bytes(layout.of_group));
}

static constexpr int MeanStepBytes(const QuantLayout& layout) {
  if (IsLong(layout)) return StepBytes(layout);
  return StepBytes(layout) +
         CeilDiv(Bytes(layout.of_block), layout.block / layout.group);
}

// A layout's sizes for one K. Bytes are those of one panel.
struct QuantShape {
  int64_t group;
  int64_t block;
  int64_t depth;  // K, padded to whole blocks, of which there is at least one
  int64_t group_bytes;
  int64_t block_bytes;
  int64_t panel_bytes;
};

static constexpr QuantShape ShapeOf(const QuantLayout& layout, int64_t k) {
  if (k == 0) k = 1;
  int64_t group = layout.group;
  int64_t block = layout.block;
  if (IsLong(layout)) {
    group = block =
        RoundUp(CeilDiv(k, CeilDiv(k, kMaxLongGroup)), StepDepth(layout));
  }
  const int64_t blocks = CeilDiv(k, block);
  const int64_t group_bytes = CodeBytes(layout, group) + Bytes(layout.of_group);
  const int64_t block_bytes =
      Bytes(layout.of_block) + block / group * group_bytes;
  return {group,       block,       blocks * block,
          group_bytes, block_bytes, blocks * block_bytes};
}

// Where the parts of one step are, in bytes from the start of its panel.
struct StepPlace {
  int64_t of_block;
  int64_t codes;
  int64_t of_group;
};

// Of the step that starts at `k`.
static constexpr StepPlace PlaceOf(const QuantLayout& layout,
                                   const QuantShape& shape, int64_t k) {
  const int64_t block = k / shape.block * shape.block_bytes;
  const int64_t group = block + Bytes(layout.of_block) +
                        k % shape.block / shape.group * shape.group_bytes;
  return {block, group + CodeBytes(layout, k % shape.group),
          group + CodeBytes(layout, shape.group)};
}

// Of the step after the one at `place`.
static constexpr StepPlace NextPlace(const QuantLayout& layout,
                                     const QuantShape& shape, StepPlace place) {
  place.codes += CodeBytes(layout, StepDepth(layout));
  if (place.codes < place.of_group) return place;
  place.codes += Bytes(layout.of_group);
  if (place.codes == place.of_block + shape.block_bytes) {
    place.of_block = place.codes;
    place.codes += Bytes(layout.of_block);
  }
  place.of_group = place.codes + CodeBytes(layout, shape.group);
  return place;
}

// Some bits of a code: (byte of the line >> shift) & mask.
struct CodePiece {
  int line;
  int shift;
  uint8_t mask;
};

struct CodePieces {
  int count;
  CodePiece at[3];
};

// The first quads of a step each have the low bits of a line. The others run,
// as one stream, through the high bits that those leave over.
static constexpr CodePieces PiecesOf(const QuantLayout& layout, int quad) {
  const int bits = layout.bits;
  const int lines = LineCount(layout);
  const auto ones = [](int count) { return (1 << count) - 1; };
  if (quad < lines) return {1, {{quad, 0, static_cast<uint8_t>(ones(bits))}}};
  const int spare = 8 - bits;
  CodePieces pieces = {};
  for (int done = 0; done < bits;) {
    const int position = (quad - lines) * bits + done;
    const int room = spare - position % spare;
    const int width = room < bits - done ? room : bits - done;
    pieces.at[pieces.count++] = {position / spare, 8 - room - done,
                                 static_cast<uint8_t>(ones(width) << done)};
    done += width;
  }
  return pieces;
}

// Where a line has the quads of the columns from one on.
struct LinePlace {
  int offset;  // from the step's codes
  int shift;   // to add to a piece's own
};

static constexpr LinePlace PlaceInLine(const QuantLayout& layout, int line,
                                       int column) {
  const int width = IsFolded(layout, line) ? kPanelWidth / 2 : kPanelWidth;
  return {line * kLineBytes + column % width * kQuad, column < width ? 0 : 4};
}

// One column's codes, a byte each, before any table.
static inline uint32_t ReadQuad(const QuantLayout& layout, const char* codes,
                                const CodePieces& pieces, int column) {
  uint32_t quad = 0;
  for (int i = 0; i < pieces.count; ++i) {
    const auto [line, shift, mask] = pieces.at[i];
    const LinePlace place = PlaceInLine(layout, line, column);
    uint32_t word;
    __builtin_memcpy(&word, codes + place.offset, sizeof(word));
    quad |= word >> (shift + place.shift) & mask * kEachByte;
  }
  return quad ^ FlippedBits(layout);
}

}  // namespace jitkern

#endif  // JITKERN_JIT_QUANT_LAYOUT_H_
