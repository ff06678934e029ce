// Reference rotary position embeddings.
#ifndef JITKERN_REFER_KERNELS_ROPE_H_
#define JITKERN_REFER_KERNELS_ROPE_H_

#include <cmath>
#include <cstdint>

#include "refer/scalar.h"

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

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_KERNELS_ROPE_H_
