// The reference matrix product.
#ifndef JITKERN_REFER_KERNELS_MATMUL_H_
#define JITKERN_REFER_KERNELS_MATMUL_H_

#include <cstdint>

#include "jit/gemm/packed_layout.h"
#include "refer/scalar.h"

namespace jitkern::refer {

template <class T>
void MatMul(const T* a, const T* b, T* c, const matmul_attr_t* attr) {
  const int64_t n = attr->n;
  const int64_t k = attr->k;
  const auto* packed = static_cast<const T*>(attr->packed_weight);
  for (int64_t row = 0; row < attr->m; ++row) {
    for (int64_t column = 0; column < n; ++column) {
      Wide<T> sum = 0;
      for (int64_t i = 0; i < k; ++i) {
        const T weight =
            packed ? packed[PackedIndex(i, column, k)] : b[i * n + column];
        sum += Wide<T>{a[row * k + i]} * weight;
      }
      c[row * n + column] = sum;
    }
  }
}

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_KERNELS_MATMUL_H_
