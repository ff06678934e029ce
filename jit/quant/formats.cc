#include "jit/quant/formats.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "jit/base/error.h"

namespace jitkern {
namespace {

constexpr Field kF32 = {DType::kF32, 4};
constexpr Field kF16 = {DType::kF16, 2};
constexpr Field kBF16 = {DType::kBF16, 2};
constexpr Field kI32 = {DType::kI32, 4};
constexpr Field kI8 = {DType::kI8, 1};
constexpr Field kU8 = {DType::kU8, 1};
constexpr Field kLow4 = {DType::kU8, 1, Nibble::kLow};
constexpr Field kHigh4 = {DType::kU8, 1, Nibble::kHigh};

template <class T>
T Read(const uint8_t* from) {
  T value;
  std::memcpy(&value, from, sizeof(value));
  return value;
}

FileBits Half(int at) { return {.at = at, .width = 16}; }
FileBits NegatedHalf(int at) { return {.at = at, .width = 16, .bias = 0x8000}; }

void MoveNibbles(const BlockMover& m, int first, int count, int at) {
  m.Codes(first, count / 2, {.at = at, .width = 4});
}

// Each half of a block of 256 has 32 bytes.
void MoveTwoBits(const BlockMover& m, int at, int to) {
  m.Codes(0, 32, {.at = at, .width = 2, .to = to});
  m.Codes(128, 32, {.at = at + 32, .width = 2, .to = to});
}

void MoveOneBit(const BlockMover& m, int at, int to) {
  m.Codes(0, 32, {.at = at, .width = 1, .to = to});
}

// Six bits that hold 32 more than the scale.
void MoveSignedScale(const BlockMover& m, int group, int low_at, int nibble,
                     int high_at, int pair) {
  m.Factor(m.of_group(group).scale, {low_at, 4 * nibble, 4});
  m.Factor(m.of_group(group).scale, {high_at, 2 * pair, 2, 4, 2});
}

// A block of 32: a scale, perhaps a minimum, perhaps a word with each code's
// fifth bit, and nibbles.
template <int kBits, bool kHasMinimum>
void MoveSmall(const BlockMover& m) {
  m.Factor(m.of_group(0).scale, Half(0));
  if (kHasMinimum) m.Factor(m.of_group(0).offset, Half(2));
  const int at = kHasMinimum ? 4 : 2;
  MoveNibbles(m, 0, 32, at + (kBits == 5 ? 4 : 0));
  if (kBits == 5) m.FifthBits(at);
}

void MoveQ8(const BlockMover& m) {
  m.Factor(m.of_group(0).scale, Half(0));
  m.Codes(0, 32, {.at = 2, .bias = 128});
}

// The scale is half of the file's, since the table holds twice each value.
void MoveMxfp4(const BlockMover& m) {
  m.PowerOfTwo(m.of_group(0).scale, 0);
  MoveNibbles(m, 0, 32, 1);
}

// Two f16 factors, 12 bytes with the groups' 6-bit factors, perhaps 32 with
// fifth bits, and for each two groups 32 bytes of nibbles.
template <int kBits>
void MoveK(const BlockMover& m) {
  m.Factor(m.of_block().scale, Half(0));
  m.Factor(m.of_block().offset, NegatedHalf(2));
  for (int i = 0; i < 4; ++i) {
    UnpackedFactors& early = m.of_group(i);
    UnpackedFactors& late = m.of_group(4 + i);
    m.Factor(early.scale, {4 + i, 0, 6});
    m.Factor(early.offset, {8 + i, 0, 6});
    m.Factor(late.scale, {12 + i, 0, 4});
    m.Factor(late.scale, {4 + i, 6, 2, 4});
    m.Factor(late.offset, {12 + i, 4, 4});
    m.Factor(late.offset, {8 + i, 6, 2, 4});
    MoveNibbles(m, 64 * i, 64, (kBits == 5 ? 48 : 16) + 32 * i);
  }
  if (kBits == 5) MoveOneBit(m, 16, 4);
}

void MoveQ6K(const BlockMover& m) {
  MoveNibbles(m, 0, 128, 0);
  MoveNibbles(m, 128, 128, 64);
  MoveTwoBits(m, 128, 4);
  for (int i = 0; i < 16; ++i) m.Factor(m.of_group(i).scale, {192 + i});
  m.Factor(m.of_block().scale, Half(208));
}

void MoveQ2K(const BlockMover& m) {
  for (int i = 0; i < 16; ++i) {
    m.Factor(m.of_group(i).scale, {i, 0, 4});
    m.Factor(m.of_group(i).offset, {i, 4, 4});
  }
  MoveTwoBits(m, 16, 0);
  m.Factor(m.of_block().scale, Half(80));
  m.Factor(m.of_block().offset, NegatedHalf(82));
}

void MoveQ3K(const BlockMover& m) {
  MoveTwoBits(m, 32, 0);
  MoveOneBit(m, 0, 2);
  for (int i = 0; i < 16; ++i)
    MoveSignedScale(m, i, 96 + i % 8, i / 8, 104 + i % 4, i / 4);
  m.Factor(m.of_block().scale, Half(108));
}

void MoveIq4Xs(const BlockMover& m) {
  m.Factor(m.of_block().scale, Half(0));
  for (int i = 0; i < 8; ++i) {
    MoveSignedScale(m, i, 4 + i / 2, i % 2, 2 + i / 4, i % 4);
    MoveNibbles(m, 32 * i, 32, 8 + 16 * i);
  }
}

constexpr std::array<uint8_t, 16> Codes(int centre,
                                        const std::array<int, 16>& values) {
  std::array<uint8_t, 16> codes = {};
  for (int i = 0; i < 16; ++i) codes[i] = centre + values[i];
  return codes;
}

constexpr int kIq4Centre = 127;
constexpr auto kIq4Codes = Codes(
    kIq4Centre,
    {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113});
static_assert(kIq4Codes[0] == 0, "DotMethod::kWords relies on it");
constexpr int kFp4Centre = 12;
constexpr auto kFp4Codes = Codes(
    kFp4Centre, {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12});

using enum OffsetKind;
using enum WeightFormat;

// clang-format off
constexpr BlockFormat kBlockFormats[] = {
  //        bytes                       name     bits group block       of a group       of a block
  {kQ4_0,    18, MoveSmall<4, false>, {"Q4_0",   4, 32,  32, kCentre,  {kF16}}},
  {kQ4_1,    20, MoveSmall<4, true>,  {"Q4_1",   4, 32,  32, kMinimum, {kF16, kF16}}},
  {kQ5_0,    22, MoveSmall<5, false>, {"Q5_0",   5, 32,  32, kCentre,  {kF16}}},
  {kQ5_1,    24, MoveSmall<5, true>,  {"Q5_1",   5, 32,  32, kMinimum, {kF16, kF16}}},
  {kQ8_0,    34, MoveQ8,              {"Q8_0",   8, 32,  32, kCentre,  {kF16}}},
  {kQ2_K,    84, MoveQ2K,             {"Q2_K",   2, 16, 256, kMinimum, {kLow4, kHigh4}, {kF16, kF16}}},
  {kQ3_K,   110, MoveQ3K,             {"Q3_K",   3, 16, 256, kCentre,  {kI8},           {kF16}}},
  {kQ4_K,   144, MoveK<4>,            {"Q4_K",   4, 32, 256, kMinimum, {kU8, kU8},      {kF16, kF16}}},
  {kQ5_K,   176, MoveK<5>,            {"Q5_K",   5, 32, 256, kMinimum, {kU8, kU8},      {kF16, kF16}}},
  {kQ6_K,   210, MoveQ6K,             {"Q6_K",   6, 16, 256, kCentre,  {kI8},           {kF16}}},
  {kIQ4_NL,  18, MoveSmall<4, false>, {"IQ4_NL", 4, 32,  32, kCentre,  {kF16},          {},     kIq4Centre, kIq4Codes.data()}},
  {kIQ4_XS, 136, MoveIq4Xs,           {"IQ4_XS", 4, 32, 256, kCentre,  {kI8},           {kF16}, kIq4Centre, kIq4Codes.data()}},
  {kMXFP4,   17, MoveMxfp4,           {"MXFP4",  4, 32,  32, kCentre,  {kBF16},         {},     kFp4Centre, kFp4Codes.data()}},
};
// clang-format on

constexpr const char* kGroupedNames[] = {"Groups4", "Groups8"};

constexpr QuantLayout GroupedLayout(int bits, int size, OffsetKind offset) {
  QuantLayout layout = {kGroupedNames[bits / 8], bits,
                        std::min(size, kMaxGroup), size, offset};
  Factors& factors = size > kMaxGroup ? layout.of_block : layout.of_group;
  factors.scale = kF32;
  if (offset == kZeroPoint) factors.offset = kU8;
  return layout;
}

// Two widths, five sizes, and with or without zero points.
constexpr auto kGroupedLayouts = [] {
  std::array<QuantLayout, 20> layouts;
  auto next = layouts.begin();
  for (const int bits : {4, 8}) {
    for (int size = 16; size <= kMaxBlock; size *= 2) {
      for (const OffsetKind offset : {kCentre, kZeroPoint}) {
        *next++ = GroupedLayout(bits, size, offset);
      }
    }
  }
  return layouts;
}();

constexpr QuantLayout IntegerLayout(const char* name, bool is_signed,
                                    bool has_small_pairs) {
  return {.name = name,
          .group = kLongGroup,
          .offset = kZeroPoint,
          .of_group = {kF32, kI32, kI32},
          .centre = is_signed ? -128 : 0,
          .is_signed = is_signed,
          .has_small_pairs = has_small_pairs};
}

std::string Canonical(const std::string& name) {
  std::string letters = Lowercase(Trim(name));
  std::erase(letters, '_');
  return letters;
}

}  // namespace

// With this centre, the lowest weight of a block and its largest pair of
// weights call for about the same scale.
constinit const QuantLayout kPairs8Layout = {.name = "Pairs8",
                                             .of_group = {kF16},
                                             .centre = 80,
                                             .has_small_pairs = true};
constinit const QuantLayout kSymmetricLayout = {"i8",       8,       kLongGroup,
                                                kLongGroup, kCentre, {kF32}};
constinit const QuantLayout kZeroPointLayout =
    IntegerLayout("u8", false, false);
constinit const QuantLayout kSignedLayout = IntegerLayout("s8", true, false);
constinit const QuantLayout kSignedPairsLayout =
    IntegerLayout("s8_pairs", true, true);

std::span<const BlockFormat> BlockFormats() { return kBlockFormats; }

const BlockFormat* FindBlockFormat(WeightFormat format) {
  for (const BlockFormat& row : kBlockFormats) {
    if (row.format == format) return &row;
  }
  return nullptr;
}

void CheckWholeBlocks(const char* owner, WeightFormat format, int64_t k) {
  const int64_t block =
      format == kPairs8 ? kPairs8Layout.block : BlockSizeOf(format).weights;
  if (k % block != 0) {
    Fail({owner, ": k = ", k, " is not a multiple of ", block,
          ", the weights in a block of ", to_string(format)});
  }
}

const QuantLayout* FindGroupedLayout(WeightFormat format, int64_t group_size,
                                     bool zero_points) {
  for (const QuantLayout& layout : kGroupedLayouts) {
    if (layout.bits == (format == kGroups4 ? 4 : 8) &&
        layout.block == group_size &&
        (layout.offset == kZeroPoint) == zero_points) {
      return &layout;
    }
  }
  return nullptr;
}

void UnpackGroupedCodes(const uint8_t* from, int bits, int count, int column,
                        UnpackedBlock& to) {
  for (int quad = 0; quad < count / kQuad; quad += 2) {
    uint64_t codes = 0;
    if (bits == 8) {
      codes = Read<uint64_t>(from + quad * 4);
    } else {
      codes = Read<uint32_t>(from + quad * 2);
      codes = (codes | codes << 16) & 0x0000ffff0000ffff;
      codes = (codes | codes << 8) & 0x00ff00ff00ff00ff;
      codes = (codes | codes << 4) & 0x0f0f0f0f0f0f0f0f;
    }
    to.quads[quad][column] = static_cast<uint32_t>(codes);
    to.quads[quad + 1][column] = codes >> 32;
  }
}

const char* to_string(WeightFormat format) {
  if (const BlockFormat* row = FindBlockFormat(format)) return row->layout.name;
  if (format == kPairs8) return kPairs8Layout.name;
  if (IsGrouped(format)) return kGroupedNames[format == kGroups8];
  return format == kPlain ? "Plain" : "unknown";
}

WeightFormat ParseWeightFormat(const std::string& name) {
  std::string all;
  for (int i = 0;; ++i) {
    const auto format = static_cast<WeightFormat>(i);
    if (!IsKnown(format)) break;
    if (Canonical(to_string(format)) == Canonical(name)) return format;
    AddToList(all, to_string(format));
  }
  Fail({Quoted(name), " is not a weight format; they are ", all});
}

BlockSize BlockSizeOf(WeightFormat format) {
  const BlockFormat* row = FindBlockFormat(format);
  if (row == nullptr) {
    Fail({"BlockSizeOf: ", to_string(format), " is not a format of GGUF"});
  }
  return {row->layout.block, static_cast<size_t>(row->block_bytes)};
}

}  // namespace jitkern
