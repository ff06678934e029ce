#ifndef JITKERN_JIT_MATH_ACTIVATIONS_H_
#define JITKERN_JIT_MATH_ACTIVATIONS_H_

#include "jit/math/basic.h"
#include "jit/math/coefficients.h"
#include "jit/math/exp.h"
#include "jitkern/kernel_types.h"

namespace jitkern::math {

// With -x = n ln(2) - r and e^r = above / below, e^-x = 2^n below / above,
// which shares its division with the sigmoid's own. Both are scaled down by the
// headroom, so that adding n to an exponent cannot overflow.
template <class V>
JITKERN_INLINE V Sigmoid(V x) {
  const double scale = ByPrecision(x, 0x1p-32, 0x1p-64);
  x = Clamp(x, ByPrecision(x, -105, -746), ByPrecision(x, 20, 40));
  const Rounded<V> n(x, -kLog2E, 0);
  const V r = MinusMultipleOfLn2(x, n, -1);
  const V z = r * r;
  const V even = Polynomial(z, kPadeEvenFloat, kPadeEvenDouble, scale);
  const V odd = Polynomial(z, kPadeOddFloat, kPadeOddDouble, scale);
  const V above = Fma(r, odd, even);
  const V below = Fnma(r, odd, even);
  return above / (above + AddBits(below, n.Power()));
}

// x = n ln(2) / 2 + r. The first term has the tanh (2^n - 1) / (2^n + 1), and
// the addition formula joins it with tanh(r). The signs are arranged, and the
// zero is added, so that -0 comes through.
template <class V>
JITKERN_INLINE V Tanh(V x) {
  const double saturated = ByPrecision(x, 10, 20);
  x = Clamp(x, -saturated, saturated);
  const Rounded<V> n(x, 2 * kLog2E, ExponentBias(x));
  const V r = Fnma(n.value, kLn2 / 2, x);
  const V z = r * r;
  const V curve = Polynomial(z, kTanhFloat, kTanhDouble);
  const V tanh_r = Fma(curve, Fma(r, z, 0.0), r);
  const V power = n.Power();
  const V below = 1.0 - power;
  const V above = 1.0 + power;
  const V numerator = Fms(above, tanh_r, below);
  return numerator / Fnma(below, tanh_r, above);
}

// x Phi(x) = relu(x) - |x| Phi(-|x|), where nothing cancels. The logarithm of
// the tail is smooth enough for one polynomial; at its end the tail is 0.
template <class V>
JITKERN_INLINE V Gelu(V x) {
  const V a =
      Min(ByPrecision(x, kNormalTailEndFloat, kNormalTailEndDouble), Abs(x));
  const V slope = Polynomial(a, kNormalTailFloat, kNormalTailDouble);
  const Rounded<V> n(a, slope, ExponentBias(x) - 1);
  const V r = Fms(a, slope, n.value);
  const V scaled = a * n.Power();
  const V fraction = Fma(Polynomial(r, kExp2Float, kExp2Double), r, 1.0);
  return Fnma(scaled, fraction, Relu(x));
}

// x sigmoid(t), for a t that is at most x where x is negative. Below the floor
// the sigmoid is 0, which must not meet an infinity.
template <class V>
JITKERN_INLINE V Gate(V x, V t) {
  return Max(-1000.0, x) * Sigmoid(t);
}

// (1 + tanh(u)) / 2 = sigmoid(2 u), where nothing cancels.
template <class V>
JITKERN_INLINE V GeluTanh(V x) {
  constexpr double kSlope = 1.5957691216057308;  // 2 sqrt(2 / pi)
  return Gate(x, x * Fma(x * x, 0.044715 * kSlope, kSlope));
}

// The elementwise kernel `type` of one input; any other type is the identity.
template <class V>
JITKERN_INLINE V Activate(KernelType type, V x) {
  switch (type) {
    case kVRelu:
      return Relu(x);
    case kVSquare:
      return x * x;
    case kVExp:
      return Exp(x);
    case kVSigmoid:
      return Sigmoid(x);
    case kVTanh:
      return Tanh(x);
    case kVGelu:
      return Gelu(x);
    case kVGeluTanh:
      return GeluTanh(x);
    case kVSilu:
      return Gate(x, x);
    default:
      return x;
  }
}

// Whether `type` is one of the kernels that Activate knows.
static constexpr bool IsActivation(KernelType type) {
  return type == kVIdentity || type == kVCopy || type == kVRelu ||
         type == kVSquare || type == kVExp || type == kVSigmoid ||
         type == kVTanh || type == kVGelu || type == kVGeluTanh ||
         type == kVSilu;
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_ACTIVATIONS_H_
