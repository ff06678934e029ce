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

// Unpacking works on four codes at a time, a byte each.
constexpr uint32_t kEachByte = 0x01010101;

template <class T>
T Read(const uint8_t* from) {
  T value;
  std::memcpy(&value, from, sizeof(value));
  return value;
}

// From each of four bytes, `width` bits from bit `first` on.
uint32_t BitsOf(const uint8_t* from, int first, int width) {
  return Read<uint32_t>(from) >> first & ((1U << width) - 1) * kEachByte;
}

// The low nibbles of 16 bytes are the first half of a block.
void UnpackNibbles(const uint8_t* from, int column, UnpackedBlock& to) {
#pragma GCC unroll 8
  for (int quad = 0; quad < 8; ++quad) {
    to.quads[quad][column] = BitsOf(from + quad % 4 * kQuad, quad / 4 * 4, 4);
  }
}

// A block of 32: a scale, perhaps a minimum, perhaps a word with each code's
// fifth bit, and nibbles.
template <int kBits, bool kHasMinimum>
void UnpackSmall(const uint8_t* block, int column, UnpackedBlock& to) {
  to.of_group[0].scale[column] = Read<uint16_t>(block);
  if (kHasMinimum) to.of_group[0].offset[column] = Read<uint16_t>(block + 2);
  block += kHasMinimum ? 4 : 2;
  UnpackNibbles(block + (kBits == 5 ? 4 : 0), column, to);
  if (kBits == 4) return;
  const auto fifth = Read<uint32_t>(block);
#pragma GCC unroll 8
  for (int quad = 0; quad < 8; ++quad) {
    // The product copies bit i to bit 8i + 4.
    to.quads[quad][column] |=
        (fifth >> kQuad * quad & 15) * 0x02040810 & 16 * kEachByte;
  }
}

void UnpackQ8(const uint8_t* block, int column, UnpackedBlock& to) {
  to.of_group[0].scale[column] = Read<uint16_t>(block);
#pragma GCC unroll 8
  for (int quad = 0; quad < 8; ++quad) {
    to.quads[quad][column] =
        Read<uint32_t>(block + 2 + quad * kQuad) ^ 128 * kEachByte;
  }
}

// The scale is 2^(exponent - 128), since the table holds twice each value.
void UnpackMxfp4(const uint8_t* block, int column, UnpackedBlock& to) {
  const uint32_t exponent = block[0];
  to.of_group[0].scale[column] =
      exponent < 2 ? 0x20 << exponent : (exponent - 1) << 7;
  UnpackNibbles(block + 1, column, to);
}

// Two f16 factors, 12 bytes with the groups' 6-bit factors, perhaps 32 with
// fifth bits, and for each two groups 32 bytes of nibbles.
template <int kBits>
void UnpackK(const uint8_t* block, int column, UnpackedBlock& to) {
  to.of_block.scale[column] = Read<uint16_t>(block);
  to.of_block.offset[column] = Read<uint16_t>(block + 2) ^ 0x8000;  // negated
  const uint8_t* fifth = block + 16;
  const uint8_t* nibbles = fifth + (kBits == 5 ? 32 : 0);
  for (int group = 0; group < 8; ++group) {
    const uint8_t* at = block + 4 + group % 4;
    to.of_group[group].scale[column] =
        group < 4 ? at[0] & 63 : (at[8] & 15) | at[0] >> 6 << 4;
    to.of_group[group].offset[column] =
        group < 4 ? at[4] & 63 : at[8] >> 4 | at[4] >> 6 << 4;
#pragma GCC unroll 8
    for (int quad = 0; quad < 8; ++quad) {
      uint32_t codes =
          BitsOf(nibbles + group / 2 * 32 + quad * kQuad, group % 2 * 4, 4);
      if (kBits == 5) codes |= BitsOf(fifth + quad * kQuad, group, 1) << 4;
      to.quads[group * 8 + quad][column] = codes;
    }
  }
}

// 128 bytes of nibbles, 64 of upper bits, the groups' scales, and the block's.
void UnpackQ6K(const uint8_t* block, int column, UnpackedBlock& to) {
  to.of_block.scale[column] = Read<uint16_t>(block + 208);
  for (int group = 0; group < 16; ++group) {
    to.of_group[group].scale[column] = block[192 + group];
  }
  for (int run = 0; run < 8; ++run) {  // of 32 weights
    const uint8_t* nibbles = block + run / 4 * 64 + run % 2 * 32;
    const uint8_t* upper = block + 128 + run / 4 * 32;
#pragma GCC unroll 8
    for (int quad = 0; quad < 8; ++quad) {
      to.quads[run * 8 + quad][column] =
          BitsOf(nibbles + quad * kQuad, run % 4 / 2 * 4, 4) |
          BitsOf(upper + quad * kQuad, run % 4 * 2, 2) << 4;
    }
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
  //        bytes                         name     bits group block       of a group    of a block
  {kQ4_0,    18, UnpackSmall<4, false>, {"Q4_0",   4, 32,  32, kCentre,  {kF16}}},
  {kQ4_1,    20, UnpackSmall<4, true>,  {"Q4_1",   4, 32,  32, kMinimum, {kF16, kF16}}},
  {kQ5_0,    22, UnpackSmall<5, false>, {"Q5_0",   5, 32,  32, kCentre,  {kF16}}},
  {kQ5_1,    24, UnpackSmall<5, true>,  {"Q5_1",   5, 32,  32, kMinimum, {kF16, kF16}}},
  {kQ8_0,    34, UnpackQ8,              {"Q8_0",   8, 32,  32, kCentre,  {kF16}}},
  {kQ4_K,   144, UnpackK<4>,            {"Q4_K",   4, 32, 256, kMinimum, {kU8, kU8},   {kF16, kF16}}},
  {kQ5_K,   176, UnpackK<5>,            {"Q5_K",   5, 32, 256, kMinimum, {kU8, kU8},   {kF16, kF16}}},
  {kQ6_K,   210, UnpackQ6K,             {"Q6_K",   6, 16, 256, kCentre,  {kI8},        {kF16}}},
  {kIQ4_NL,  18, UnpackSmall<4, false>, {"IQ4_NL", 4, 32,  32, kCentre,  {kF16},       {}, kIq4Centre, kIq4Codes.data()}},
  {kMXFP4,   17, UnpackMxfp4,           {"MXFP4",  4, 32,  32, kCentre,  {kBF16},      {}, kFp4Centre, kFp4Codes.data()}},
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

std::string Canonical(const std::string& name) {
  std::string letters = Lowercase(Trim(name));
  std::erase(letters, '_');
  return letters;
}

}  // namespace

constinit const QuantLayout kSymmetricLayout = {"i8",       8,       kLongGroup,
                                                kLongGroup, kCentre, {kF32}};
constinit const QuantLayout kZeroPointLayout = {
    "u8", 8, kLongGroup, kLongGroup, kZeroPoint, {kF32, kI32, kI32}, {}, 0};
constinit const QuantLayout kReducedRangeLayout = {
    "u7", 8,   kLongGroup, kLongGroup, kZeroPoint, {kF32, kI32, kI32},
    {},   -64, nullptr,    true};

std::span<const BlockFormat> BlockFormats() { return kBlockFormats; }

const BlockFormat* FindBlockFormat(WeightFormat format) {
  for (const BlockFormat& row : kBlockFormats) {
    if (row.format == format) return &row;
  }
  return nullptr;
}

void CheckWholeBlocks(const char* owner, WeightFormat format, int64_t k) {
  const int64_t block = BlockSizeOf(format).weights;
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
