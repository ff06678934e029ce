// Reference kernels that find a maximum, or else a NaN.
#ifndef JITKERN_REFER_KERNELS_MAX_H_
#define JITKERN_REFER_KERNELS_MAX_H_

#include <cmath>
#include <limits>

#include "refer/scalar.h"

namespace jitkern::refer {

template <class T>
void HMax(const T* x, T* res, int n) {
  T max = -std::numeric_limits<T>::infinity();
  for (int i = 0; i < n; ++i) max = MaxOrNan(max, x[i]);
  *res = max;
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

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_KERNELS_MAX_H_
