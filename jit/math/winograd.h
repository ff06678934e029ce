// Winograd's transforms along one axis. With them,
//
//   outputs = WinogradOutputs(WinogradInputs(x) * WinogradTaps(w))
//
// gives 2 outputs of 3 taps for 4 products, or 4 outputs for 6. The products
// are the values of two polynomials at 0, at pairs of opposite points, and at
// infinity.
#ifndef JITKERN_JIT_MATH_WINOGRAD_H_
#define JITKERN_JIT_MATH_WINOGRAD_H_

#include <vector>

#include "jit/math/primitives.h"

namespace jitkern::math {

// The small tile's pair is 1 and -1. These are the large tile's, whose powers
// are exact in float. They leave less than half the error of 1 and 2.
constexpr double kInnerPoint = 11.0 / 16;
constexpr double kOuterPoint = 3.0 / 2;

template <class V>
std::vector<V> WinogradInputs(const std::vector<V>& x) {
  if (x.size() == 4)
    return {x[0] - x[2], x[2] + x[1], x[2] - x[1], x[3] - x[1]};
  constexpr double kInner = kInnerPoint * kInnerPoint;
  constexpr double kOuter = kOuterPoint * kOuterPoint;
  const auto end = [&x](int i) {
    return Fma(x[i], kInner * kOuter,
               Fnma(x[i + 2], kInner + kOuter, x[i + 4]));
  };
  std::vector<V> result = {end(0)};
  for (const double point : {kInnerPoint, kOuterPoint}) {
    const double other = kInner + kOuter - point * point;
    const V even = Fnma(x[2], other, x[4]);
    const V odd = Fnma(x[1], other, x[3]);
    result.push_back(Fma(odd, point, even));
    result.push_back(Fnma(odd, point, even));
  }
  result.push_back(end(1));
  return result;
}

// For a tile of so many outputs. All the divisions of the method are here.
template <class V>
std::vector<V> WinogradTaps(const std::vector<V>& w, int outputs) {
  constexpr double kInner = kInnerPoint * kInnerPoint;
  constexpr double kOuter = kOuterPoint * kOuterPoint;
  std::vector<V> result = {outputs == 2 ? w[0]
                                        : w[0] * (1 / (kInner * kOuter))};
  const auto add_pair = [&](double point, double divisor) {
    const V even = Fma(w[2], point * point / divisor, w[0] * (1 / divisor));
    result.push_back(Fma(w[1], point / divisor, even));
    result.push_back(Fnma(w[1], point / divisor, even));
  };
  if (outputs == 2) {
    add_pair(1, 2);
  } else {
    add_pair(kInnerPoint, 2 * kInner * (kInner - kOuter));
    add_pair(kOuterPoint, 2 * kOuter * (kOuter - kInner));
  }
  result.push_back(w[2]);
  return result;
}

template <class V>
std::vector<V> WinogradOutputs(const std::vector<V>& m) {
  const V inner_sum = m[1] + m[2];
  const V inner_difference = m[1] - m[2];
  if (m.size() == 4) return {m[0] + inner_sum, inner_difference + m[3]};
  const V outer_sum = m[3] + m[4];
  const V outer_difference = m[3] - m[4];
  constexpr double kInner = kInnerPoint * kInnerPoint;
  constexpr double kOuter = kOuterPoint * kOuterPoint;
  return {m[0] + inner_sum + outer_sum,
          Fma(outer_difference, kOuterPoint, inner_difference * kInnerPoint),
          Fma(outer_sum, kOuter, inner_sum * kInner),
          Fma(inner_difference, kInner * kInnerPoint,
              Fma(outer_difference, kOuter * kOuterPoint, m[5]))};
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_WINOGRAD_H_
