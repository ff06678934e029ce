// Intrinsic kernels over every `stride`-th element.
#ifndef JITKERN_MORE_KERNELS_STRIDED_H_
#define JITKERN_MORE_KERNELS_STRIDED_H_

#include <cstdint>

#include "more/kernels/vector.h"

namespace jitkern::more {
namespace {

template <class T>
void StrideScal(const T* a, const T* x, T* y, int n, int stride) {
  if (n <= 0 || stride == 1) return VScal(a, x, y, n);
  const T factor = *a;
  VCopy<T>(x, y, n);
  for (int64_t i = 0; i < n; i += stride) y[i] *= factor;
}

template <class T>
void StrideASum(const T* x, T* res, int n, int stride) {
  if (stride == 1) return SumOf<true>(x, res, n);
  const auto at = [x](int64_t i) { return math::Abs(Vec<T>::Broadcast(x[i])); };
  const int64_t step = stride;
  const auto block_sum = [&](int64_t i, int64_t end) JITKERN_BODY {
    Vec<T> sum = 0;
    for (; i + 3 * step < end; i += 4 * step) {
      sum = sum +
            ((at(i) + at(i + step)) + (at(i + 2 * step) + at(i + 3 * step)));
    }
    for (; i < end; i += step) sum = sum + at(i);
    return sum;
  };
  *res =
      SumInBlocks<Vec<T>>(n, math::kLongestColumnSum * step, block_sum).First();
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_STRIDED_H_
