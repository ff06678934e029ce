// The 16-bit floats, f16 and bf16, which differ in their bits of mantissa.
#ifndef JITKERN_JIT_BASE_NARROW_FLOAT_H_
#define JITKERN_JIT_BASE_NARROW_FLOAT_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "jitkern/tensor.h"

namespace jitkern {

constexpr bool IsFloating(DType type) {
  return type == DType::kF32 || type == DType::kF64 || type == DType::kF16 ||
         type == DType::kBF16;
}

// The nearest value of `type`, kF16 or kBF16, with ties to even.
inline uint16_t Narrow(double value, DType type) {
  const int mantissa_bits = type == DType::kF16 ? 10 : 7;
  const auto bits = std::bit_cast<uint64_t>(value);
  const uint64_t sign = bits >> 48 & 0x8000;
  if (std::isnan(value)) return sign | 0x7fff;
  const int lowest = 2 - (1 << (14 - mantissa_bits));
  const int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023;
  const int dropped = 52 - mantissa_bits + std::max(lowest - exponent, 0);
  if (dropped > 53) return sign;
  const uint64_t exact = (bits << 12 >> 12) | uint64_t{1} << 52;
  const uint64_t below_half = (uint64_t{1} << (dropped - 1)) - 1;
  const uint64_t rounded =
      (exact + below_half + (exact >> dropped & 1)) >> dropped;
  // The leading bit, and a carry out of the mantissa, add to the exponent.
  const uint64_t biased = std::max(exponent - lowest, 0);
  const uint64_t infinity = 0x7fff >> mantissa_bits << mantissa_bits;
  return sign | std::min((biased << mantissa_bits) + rounded, infinity);
}

// The exact value of `bits`, a kF16 or a kBF16.
inline float Widen(uint16_t bits, DType type) {
  if (type == DType::kBF16) return std::bit_cast<float>(uint32_t{bits} << 16);
  const uint32_t magnitude = bits & 0x7fff;
  const uint32_t rebias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
  const float value =
      magnitude < 0x400
          ? static_cast<float>(magnitude) * 0x1p-24F
          : std::bit_cast<float>((magnitude << 13) + (rebias << 23));
  return bits >> 15 ? -value : value;
}

// Element `index` of an array of floating-point numbers or of int8.
inline double ElementAt(const void* array, DType type, int64_t index) {
  switch (type) {
    case DType::kF32:
      return static_cast<const float*>(array)[index];
    case DType::kF64:
      return static_cast<const double*>(array)[index];
    case DType::kI8:
      return static_cast<const int8_t*>(array)[index];
    default:
      return Widen(static_cast<const uint16_t*>(array)[index], type);
  }
}

}  // namespace jitkern

#endif  // JITKERN_JIT_BASE_NARROW_FLOAT_H_
