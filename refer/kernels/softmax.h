// Reference softmaxes.
#ifndef JITKERN_REFER_KERNELS_SOFTMAX_H_
#define JITKERN_REFER_KERNELS_SOFTMAX_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "refer/scalar.h"

namespace jitkern::refer {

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
void LogSoftmax(const T* x, T* y, int n, int rows) {
  for (int row = 0; row < rows && n > 0; ++row, x += n, y += n) {
    Wide<T> max = -std::numeric_limits<T>::infinity();
    for (int i = 0; i < n; ++i) max = MaxOrNan(max, Wide<T>{x[i]});
    const int64_t peak = std::find(x, x + n, max) - x;
    Wide<T> others = 0;
    for (int i = 0; i < n; ++i)
      others += i == peak && std::isfinite(max) ? 0 : std::exp(x[i] - max);
    const Wide<T> log_sum = std::log1p(others);
    for (int i = 0; i < n; ++i) y[i] = x[i] - max - log_sum;
  }
}

template <class T>
void MaskedSoftmax(const T* x, const T* mask, T* y, int n, int rows,
                   int mask_rows, float scale) {
  for (int64_t row = 0; row < rows && n > 0; ++row, x += n, y += n) {
    bool is_hidden = true;
    for (int i = 0; i < n; ++i) {
      y[i] = std::fma(x[i], T{scale}, mask ? mask[row % mask_rows * n + i] : 0);
      is_hidden &= y[i] == -std::numeric_limits<T>::infinity();
    }
    is_hidden ? std::fill(y, y + n, 0) : Softmax(y, y, n, 1, 1);
  }
}

template <class T>
void CausalSoftmax(const T* x, T* y, int n, int rows, int past, float scale) {
  for (int64_t row = 0; row < rows && n > 0; ++row, x += n, y += n) {
    const auto seen =
        static_cast<int>(std::clamp<int64_t>(past + row + 1, 0, n));
    MaskedSoftmax<T>(x, nullptr, y, seen, 1, 1, scale);
    std::fill(y + seen, y + n, 0);
  }
}

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_KERNELS_SOFTMAX_H_
