// Reference kernels of attention: rotary embeddings and masked softmaxes.
#ifndef JITKERN_REFER_KERNELS_ATTENTION_H_
#define JITKERN_REFER_KERNELS_ATTENTION_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "refer/kernels/rows.h"
#include "refer/kernels/scalar.h"

namespace jitkern::refer {

// Pair i of a head is its elements i * step and i * step + distance.
template <class T>
void RotatePairs(const T* x, const T* cos, const T* sin, T* y, int rows,
                 int heads, int n, int step, int distance) {
  const int half = n / 2;
  for (int64_t head = 0; head < int64_t{rows} * heads && n > 0; ++head) {
    for (int i = 0; i < half; ++i) {
      const int64_t at = head * n + int64_t{i} * step;
      const int64_t angle = head / heads * half + i;
      const Wide<T> first = x[at];
      const Wide<T> second = x[at + distance];
      y[at] = first * cos[angle] - second * sin[angle];
      y[at + distance] = second * cos[angle] + first * sin[angle];
    }
  }
}

template <class T>
void RoPE(const T* x, const T* cos, const T* sin, T* y, int rows, int heads,
          int n) {
  RotatePairs(x, cos, sin, y, rows, heads, n, 1, n / 2);
}

template <class T>
void RoPEInterleaved(const T* x, const T* cos, const T* sin, T* y, int rows,
                     int heads, int n) {
  RotatePairs(x, cos, sin, y, rows, heads, n, 2, 1);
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

#endif  // JITKERN_REFER_KERNELS_ATTENTION_H_
