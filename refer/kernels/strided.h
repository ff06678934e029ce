// Reference kernels over every `stride`-th element.
#ifndef JITKERN_REFER_KERNELS_STRIDED_H_
#define JITKERN_REFER_KERNELS_STRIDED_H_

#include <cmath>
#include <cstdint>

#include "refer/scalar.h"

namespace jitkern::refer {

template <class T>
void StrideScal(const T* a, const T* x, T* y, int n, int stride) {
  if (n <= 0) return;
  const T factor = *a;
  for (int i = 0; i < n; ++i) y[i] = i % stride == 0 ? factor * x[i] : x[i];
}

template <class T>
void StrideASum(const T* x, T* res, int n, int stride) {
  Wide<T> sum = 0;
  for (int64_t i = 0; i < n; i += stride) sum += std::abs(x[i]);
  *res = sum;
}

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_KERNELS_STRIDED_H_
