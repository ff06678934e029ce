// Exponentials. Each splits e^x into 2^n * e^r, with r small.
#ifndef JITKERN_JIT_MATH_EXP_H_
#define JITKERN_JIT_MATH_EXP_H_

#include "jit/math/basic.h"
#include "jit/math/coefficients.h"

namespace jitkern::math {

constexpr double kLog2E = 0x1.71547652b82fep+0;
constexpr double kLn2 = 0x1.62e42fefa39efp-1;

// A product rounded to a multiple of 2^-fraction_bits, by adding a magic number
// so large that the sum has no finer bits.
template <class V>
struct Rounded {
  JITKERN_INLINE Rounded(V a, V b, int offset, int fraction_bits = 0)
      : shifter(ByPrecision(a, 0x1.8p23, 0x1.8p52) / (1 << fraction_bits) +
                offset),
        bits(Fma(a, b, shifter)),
        value(bits - shifter) {}

  // The power of two with value + offset as its exponent field; zero gives 0.
  JITKERN_INLINE V Power() const { return ShiftLeft(bits, MantissaBits(bits)); }

  double shifter;
  V bits;  // its low bits hold value + offset, in fixed point
  V value;
};

// ln(2) in two parts, so that a large multiple of it loses nothing.
template <class V>
JITKERN_INLINE double Ln2High(const V& x) {
  return ByPrecision(x, static_cast<float>(kLn2), kLn2);
}
template <class V>
JITKERN_INLINE double Ln2Low(const V& x) {
  return ByPrecision(x, kLn2 - Ln2High(x), 0x1.abc9e3b39803fp-56);
}

// x - sign n ln(2). A float takes one rounding, as n kLn2Factor is exact. The
// shifter's multiple must be too, so it may have 13 significant bits.
template <class V>
JITKERN_INLINE V MinusMultipleOfLn2(V x, const Rounded<V>& n, double sign = 1) {
  if (IsDouble(x)) {
    return Fnma(n.value, sign * Ln2Low(x), Fnma(n.value, sign * kLn2, x));
  }
  const V multiple = Fms(n.bits, kLn2Factor, n.shifter * kLn2Factor);
  return Fnma(multiple, sign * kLn2 / kLn2Factor, x);
}

// The bits of the floats 2^(j / 8 + exponent), less j * index_unit. An exponent
// below the range of floats wraps around.
static constexpr Table EighthPowers(int exponent, uint32_t index_unit) {
  Table table = {};
  for (uint32_t j = 0; j < 8; ++j) {
    table.bits[j] = kEighthPowerMantissas[j] +
                    (static_cast<uint32_t>(exponent + 127) << 23) -
                    j * index_unit;
  }
  return table;
}

template <class V>
JITKERN_INLINE V Exp(V x) {
  // Past these the result is 0 or infinity already.
  x = Clamp(x, ByPrecision(x, -104, -746), ByPrecision(x, 89, 710));
  // Float takes n in eighths, and a table, to get by with a cubic.
  const int fraction_bits = IsDouble(x) ? 0 : 3;
  // Twice the exponent's bias, which float rounds up and its table corrects.
  const int offset = IsDouble(x) ? 2046 : 256;
  const Rounded<V> n(x, kLog2E, offset, fraction_bits);
  const V r = MinusMultipleOfLn2(x, n);
  const V curve = Polynomial(r, kExcessFloat, kExcessDouble);
  const V excess = Fma(curve, r * r, r);  // e^r - 1

  if (HasLdexp(x)) {
    constexpr Table kPowers = EighthPowers(0, 0);
    const V power = IsDouble(x) ? V(1.0) : Lookup(kPowers, n.bits);
    return Ldexp(Fma(power, excess, power), n.value);
  }
  // 2^n is applied in two halves, as it may be beyond the range of normals.
  const int shift = MantissaBits(x) - fraction_bits;
  const V half = And(ShiftLeft(n.bits, shift - 1), kInfinity);
  V rest = SubBits(ShiftLeft(n.bits, shift), half);
  if (!IsDouble(x)) {
    constexpr Table kCorrections = EighthPowers(127 - 256, 1 << 20);
    rest = AddBits(rest, Lookup(kCorrections, n.bits));
  }
  return Fma(rest, excess, rest) * half;
}

// Times this power of two, every e^x that does not round to zero is normal.
template <class V>
JITKERN_INLINE int Headroom(const V& x) {
  return IsDouble(x) ? 64 : 32;
}

// e^x * 2^Headroom for x <= 0, and exactly 0 for -infinity. The factor cancels
// in a softmax, whose x = value - max has an error larger than this one's.
template <class V>
JITKERN_INLINE V SoftmaxWeight(V x) {
  const int offset = ExponentBias(x) + Headroom(x);
  x = Max(-offset * kLn2, x);
  const Rounded<V> n(x, kLog2E, offset);
  // ln(2) happens to be very close to a float.
  const V r = IsDouble(x) ? MinusMultipleOfLn2(x, n) : Fnma(n.value, kLn2, x);
  return Fma(Polynomial(r, kExpFloat, kExpDouble), r, 1.0) * n.Power();
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_EXP_H_
