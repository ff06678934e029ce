#include "refer/quant/formats.h"

#include <cmath>

#include "jit/base/narrow_float.h"

namespace jitkern::refer {
namespace {

double Half(const uint8_t* at) {
  return Widen(at[0] | at[1] << 8, DType::kF16);
}

// Byte i of `half` holds code i, and above it code i + half.
int Nibble(const uint8_t* bytes, int half, int i) {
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

double WeightOfQ6K(const uint8_t* block, int i) {
  const int low = Nibble(block + i / 128 * 64, 64, i % 128);
  const int high = block[128 + i / 128 * 32 + i % 32] >> (i % 128 / 32 * 2) & 3;
  return Half(block + 208) * static_cast<int8_t>(block[192 + i / 16]) *
         (low + 16 * high - 32);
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

double WeightOf(WeightFormat format, const uint8_t* b, int i) {
  switch (format) {
    case WeightFormat::kQ4_0:
      return Half(b) * (Nibble(b + 2, 16, i) - 8);
    case WeightFormat::kQ4_1:
      return Half(b) * Nibble(b + 4, 16, i) + Half(b + 2);
    case WeightFormat::kQ5_0:
      return Half(b) * (Nibble(b + 6, 16, i) + 16 * Bit(b + 2, i) - 16);
    case WeightFormat::kQ5_1:
      return Half(b) * (Nibble(b + 8, 16, i) + 16 * Bit(b + 4, i)) +
             Half(b + 2);
    case WeightFormat::kQ8_0:
      return Half(b) * static_cast<int8_t>(b[2 + i]);
    case WeightFormat::kQ4_K:
      return WeightOfK(b, Nibble(b + 16 + i / 64 * 32, 32, i % 64), i);
    case WeightFormat::kQ5_K:
      return WeightOfK(b,
                       Nibble(b + 48 + i / 64 * 32, 32, i % 64) +
                           16 * Bit(b + 16 + i % 32, i / 32),
                       i);
    case WeightFormat::kQ6_K:
      return WeightOfQ6K(b, i);
    case WeightFormat::kIQ4_NL:
      return Half(b) * kNonLinearValues[Nibble(b + 2, 16, i)];
    case WeightFormat::kMXFP4:
      return std::ldexp(Fp4(Nibble(b + 1, 16, i)), b[0] - 127);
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
