#include "refer/quant/formats.h"

#include <cmath>

#include "jit/base/narrow_float.h"

namespace jitkern::refer {
namespace {

double Half(const uint8_t* at) {
  return Widen(at[0] | at[1] << 8, DType::kF16);
}

// Byte i of `half` holds code i, and above it code i + half.
int NibbleAt(const uint8_t* bytes, int half, int i) {
  return i < half ? bytes[i] % 16 : bytes[i - half] / 16;
}

int Bit(const uint8_t* bytes, int i) { return bytes[i / 8] >> i % 8 & 1; }

// Q4_K and Q5_K. The first four groups have six bits of a byte for each factor.
// The last four have a nibble, under the two bits that those leave.
double WeightOfK(const uint8_t* block, int code, int i) {
  const uint8_t* factors = block + 4;
  const int group = i / 32;
  int scale = factors[group] % 64;
  int minimum = factors[group + 4] % 64;
  if (group >= 4) {
    scale = factors[group + 4] % 16 + factors[group - 4] / 64 * 16;
    minimum = factors[group + 4] / 16 + factors[group] / 64 * 16;
  }
  return Half(block) * scale * code - Half(block + 2) * minimum;
}

// Each half of a block has 32 bytes, and each run of 32 two bits of them.
int TwoBits(const uint8_t* bytes, int i) {
  return bytes[i / 128 * 32 + i % 32] >> (i % 128 / 32 * 2) & 3;
}

double WeightOfQ6K(const uint8_t* block, int i) {
  const int low = NibbleAt(block + i / 128 * 64, 64, i % 128);
  return Half(block + 208) * static_cast<int8_t>(block[192 + i / 16]) *
         (low + 16 * TwoBits(block + 128, i) - 32);
}

double WeightOfQ2K(const uint8_t* block, int i) {
  const int scale = block[i / 16] % 16;
  const int minimum = block[i / 16] / 16;
  return Half(block + 80) * scale * TwoBits(block + 16, i) -
         Half(block + 82) * minimum;
}

double WeightOfQ3K(const uint8_t* block, int i) {
  const int group = i / 16;
  const int upper = block[104 + group % 4] >> (group / 4 * 2) & 3;
  const int scale = NibbleAt(block + 96, 8, group) + 16 * upper - 32;
  return Half(block + 108) * scale *
         (TwoBits(block + 32, i) + 4 * Bit(block + i % 32, i / 32) - 4);
}

// A sign, two bits of exponent and one of mantissa.
double Fp4(int code) {
  const int exponent = code / 2 % 4;
  const double fraction = code % 2 / 2.0;
  const double magnitude =
      exponent == 0 ? fraction : std::ldexp(1 + fraction, exponent - 1);
  return code < 8 ? magnitude : -magnitude;
}

constexpr int kNonLinearValues[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                    1,    13,   25,  38,  53,  69,  89,  113};

double WeightOfIq4Xs(const uint8_t* block, int i) {
  const int group = i / 32;
  const int upper =
      Bit(block + 2, 2 * group) + 2 * Bit(block + 2, 2 * group + 1);
  const int scale =
      NibbleAt(block + 4 + group / 2, 1, group % 2) + 16 * upper - 32;
  return Half(block) * scale *
         kNonLinearValues[NibbleAt(block + 8 + group * 16, 16, i % 32)];
}

double WeightOf(WeightFormat format, const uint8_t* b, int i) {
  switch (format) {
    case WeightFormat::kQ4_0:
      return Half(b) * (NibbleAt(b + 2, 16, i) - 8);
    case WeightFormat::kQ4_1:
      return Half(b) * NibbleAt(b + 4, 16, i) + Half(b + 2);
    case WeightFormat::kQ5_0:
      return Half(b) * (NibbleAt(b + 6, 16, i) + 16 * Bit(b + 2, i) - 16);
    case WeightFormat::kQ5_1:
      return Half(b) * (NibbleAt(b + 8, 16, i) + 16 * Bit(b + 4, i)) +
             Half(b + 2);
    case WeightFormat::kQ8_0:
      return Half(b) * static_cast<int8_t>(b[2 + i]);
    case WeightFormat::kQ4_K:
      return WeightOfK(b, NibbleAt(b + 16 + i / 64 * 32, 32, i % 64), i);
    case WeightFormat::kQ5_K:
      return WeightOfK(b,
                       NibbleAt(b + 48 + i / 64 * 32, 32, i % 64) +
                           16 * Bit(b + 16 + i % 32, i / 32),
                       i);
    case WeightFormat::kQ6_K:
      return WeightOfQ6K(b, i);
    case WeightFormat::kIQ4_NL:
      return Half(b) * kNonLinearValues[NibbleAt(b + 2, 16, i)];
    case WeightFormat::kMXFP4:
      return std::ldexp(Fp4(NibbleAt(b + 1, 16, i)), b[0] - 127);
    case WeightFormat::kIQ4_XS:
      return WeightOfIq4Xs(b, i);
    case WeightFormat::kQ2_K:
      return WeightOfQ2K(b, i);
    case WeightFormat::kQ3_K:
      return WeightOfQ3K(b, i);
    default:
      return NAN;
  }
}

}  // namespace

float DecodeWeight(WeightFormat format, const void* blocks, int64_t index) {
  const auto [weights, bytes] = BlockSizeOf(format);
  return static_cast<float>(WeightOf(
      format, static_cast<const uint8_t*>(blocks) + index / weights * bytes,
      static_cast<int>(index % weights)));
}

}  // namespace jitkern::refer
