// Scalar functions on libm. They share nothing with jit/math, so that the
// reference stays an independent check on it.
#ifndef JITKERN_REFER_SCALAR_H_
#define JITKERN_REFER_SCALAR_H_

#include <algorithm>
#include <cmath>
#include <numbers>
#include <type_traits>

#include "jit/base/bounds.h"
#include "jitkern/kernels.h"

namespace jitkern::refer {

// The type that T is computed in, so that a result is rounded once.
template <class T>
using Wide = std::conditional_t<std::is_same_v<T, float>, double, long double>;

template <class W>
W Relu(W x) {
  return x < 0 ? 0 : x;
}

template <class W>
W Sigmoid(W x) {
  return 1 / (1 + std::exp(-x));
}

template <class W>
W Gelu(W x) {
  const W probability = std::erfc(-x / std::numbers::sqrt2_v<W>) / 2;
  return probability == 0 ? 0 : x * probability;  // -inf * 0 would be NaN
}

// x * sigmoid(t)
template <class W>
W Gate(W x, W t) {
  const W gate = Sigmoid(t);
  return gate == 0 ? 0 : x * gate;
}

// (1 + tanh(u)) / 2 is sigmoid(2 * u), which does not cancel below zero.
template <class W>
W GeluTanh(W x) {
  const W cubic = x + W{44715} / 1000000 * x * x * x;
  return Gate(x, 2 * std::sqrt(2 / std::numbers::pi_v<W>) * cubic);
}

// The larger of the two, or NaN if either is.
template <class W>
W MaxOrNan(W a, W b) {
  return a > b || std::isnan(a) ? a : b;
}

template <class W>
W Activate(KernelType activation, W x) {
  switch (activation) {
    case kVSigmoid:
      return Sigmoid(x);
    case kVTanh:
      return std::tanh(x);
    case kVRelu:
      return Relu(x);
    default:
      return x;
  }
}

inline float Clamp(float x, Bounds bounds) {
  return std::min(std::max(x, bounds.low), bounds.high);
}

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_SCALAR_H_
