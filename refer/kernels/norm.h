// Reference LayerNorm and RMSNorm.
#ifndef JITKERN_REFER_KERNELS_NORM_H_
#define JITKERN_REFER_KERNELS_NORM_H_

#include <cmath>

#include "refer/scalar.h"

namespace jitkern::refer {

template <class T>
void LayerNorm(T* x, T* out, T* mean, T* var, const T* scale, const T* bias,
               int rows, float eps, int n) {
  const int count = n > 0 ? n : 1;  // an empty row has mean and variance 0
  for (int row = 0; row < rows; ++row, x += n, out += n) {
    Wide<T> center = 0;
    // The second round finds a constant row's value exactly.
    for (int round = 0; round < 2 && std::isfinite(center); ++round) {
      Wide<T> rest = 0;
      for (int i = 0; i < n; ++i) rest += x[i] - center;
      center += rest / count;
    }
    Wide<T> variance = 0;
    for (int i = 0; i < n; ++i) variance += (x[i] - center) * (x[i] - center);
    variance /= count;
    const Wide<T> deviation = std::sqrt(variance + eps);
    for (int i = 0; i < n; ++i) {
      out[i] = (x[i] - center) / deviation * (scale ? scale[i] : 1) +
               (bias ? bias[i] : 0);
    }
    if (mean) mean[row] = center;
    if (var) var[row] = variance;
  }
}

template <class T>
void RMSNorm(const T* x, T* out, const T* scale, int rows, float eps, int n) {
  for (int row = 0; row < rows && n > 0; ++row, x += n, out += n) {
    Wide<T> squares = 0;
    for (int i = 0; i < n; ++i) squares += Wide<T>{x[i]} * x[i];
    const Wide<T> root = std::sqrt(squares / n + eps);
    for (int i = 0; i < n; ++i) out[i] = x[i] / root * (scale ? scale[i] : 1);
  }
}

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_KERNELS_NORM_H_
