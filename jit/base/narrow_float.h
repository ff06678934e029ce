// Conversions between dtypes, one element at a time.
#ifndef JITKERN_JIT_BASE_NARROW_FLOAT_H_
#define JITKERN_JIT_BASE_NARROW_FLOAT_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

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

// Element `index` of an array. Exact, except for a large int64.
inline double ElementAt(const void* array, DType type, int64_t index) {
  switch (type) {
    case DType::kF32:
      return static_cast<const float*>(array)[index];
    case DType::kF64:
      return static_cast<const double*>(array)[index];
    case DType::kF16:
    case DType::kBF16:
      return Widen(static_cast<const uint16_t*>(array)[index], type);
    case DType::kI8:
      return static_cast<const int8_t*>(array)[index];
    case DType::kU8:
    case DType::kBool:
      return static_cast<const uint8_t*>(array)[index];
    case DType::kI32:
      return static_cast<const int32_t*>(array)[index];
    case DType::kI64:
      break;
  }
  return static_cast<double>(static_cast<const int64_t*>(array)[index]);
}

// Sets element `index` of an array to `value`, rounded once to the nearest.
// 8-bit integers saturate. Otherwise NaN, or what does not fit an integer,
// gives its lowest value. A bool is value != 0.
inline void NarrowElement(double value, void* array, DType type,
                          int64_t index) {
  const auto set = [&]<class T>(T element) {
    static_cast<T*>(array)[index] = element;
  };
  const auto set_integer = [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    double whole = std::nearbyint(value);
    if (sizeof(T) == 1) whole = std::min<double>(whole, Limits::max());
    const bool fits =
        whole >= Limits::min() && whole < std::ldexp(1.0, Limits::digits);
    set(fits ? static_cast<T>(whole) : Limits::min());
  };
  switch (type) {
    case DType::kF32:
      return set(static_cast<float>(value));
    case DType::kF64:
      return set(value);
    case DType::kF16:
    case DType::kBF16:
      return set(Narrow(value, type));
    case DType::kI8:
      return set_integer(int8_t());
    case DType::kU8:
      return set_integer(uint8_t());
    case DType::kI32:
      return set_integer(int32_t());
    case DType::kI64:
      return set_integer(int64_t());
    case DType::kBool:
      return set(value != 0);
  }
}

}  // namespace jitkern

#endif  // JITKERN_JIT_BASE_NARROW_FLOAT_H_
