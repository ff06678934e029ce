// Reference kernels that work row by row.
#ifndef JITKERN_REFER_KERNELS_ROWS_H_
#define JITKERN_REFER_KERNELS_ROWS_H_

#include <cmath>
#include <cstdint>
#include <limits>

#include "jit/base/error.h"
#include "refer/kernels/scalar.h"

namespace jitkern::refer {

template <class T>
void VBroadcast(const T* x, T* y, int64_t h, int64_t len) {
  if (len <= 0) return;
  for (int64_t row = 0; row < h; ++row) {
    for (int64_t i = 0; i < len; ++i) y[row * len + i] = x[i];
  }
}

template <class T>
void NCHW16CMulNC(const T* x, const T* y, T* z, int height, int width) {
  const int64_t size = int64_t{height} * width * 16;
  for (int64_t i = 0; i < size; ++i) z[i] = x[i] * y[i % 16];
}

template <class T>
void Softmax(const T* x, T* y, int n, int rows, int remain) {
  if (n <= 0) return;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t end = (row + 1) * n;
    for (int64_t top = row * n; top < row * n + remain; ++top) {
      Wide<T> max = -std::numeric_limits<T>::infinity();
      for (int64_t i = top; i < end; i += remain) {
        max = MaxOrNan(max, Wide<T>{x[i]});
      }
      Wide<T> sum = 0;
      for (int64_t i = top; i < end; i += remain) sum += std::exp(x[i] - max);
      for (int64_t i = top; i < end; i += remain) {
        y[i] = std::exp(x[i] - max) / sum;
      }
    }
  }
}

template <class T>
void LayerNorm(T* x, T* out, T* mean, T* var, const T* scale, const T* bias,
               int rows, float eps, int n) {
  const int count = n > 0 ? n : 1;  // an empty row has mean and variance 0
  for (int row = 0; row < rows; ++row, x += n, out += n) {
    Wide<T> center = 0;
    for (int i = 0; i < n; ++i) center += x[i];
    center /= count;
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

template <class T>
void ArgMax(const T* x, int* index, int n, int rows) {
  for (int row = 0; row < rows; ++row, x += n) {
    int best = n > 0 ? 0 : -1;
    for (int i = 1; i < n && !std::isnan(x[best]); ++i) {
      if (x[i] > x[best] || std::isnan(x[i])) best = i;
    }
    index[row] = best;
  }
}

template <class T>
void Sgd(const T* lr, const T* param, const T* grad, const int64_t* rows,
         T* out, const sgd_attr_t* attr) {
  CheckIndices(kSgd, rows, attr->selected_rows_size, attr->param_height);
  const int64_t width = attr->param_width;
  for (int64_t i = 0; i < attr->selected_rows_size; ++i) {
    for (int64_t j = 0; j < width; ++j) {
      const int64_t at = rows[i] * width + j;
      out[at] = param[at] - Wide<T>{*lr} * grad[i * width + j];
    }
  }
}

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_KERNELS_ROWS_H_
