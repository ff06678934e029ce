// Reference pools: sums down the columns of a matrix.
#ifndef JITKERN_REFER_KERNELS_POOL_H_
#define JITKERN_REFER_KERNELS_POOL_H_

#include <cmath>
#include <cstdint>

#include "jit/base/error.h"
#include "refer/scalar.h"

namespace jitkern::refer {

template <class W>
W Pool(SeqPoolType type, W sum, int64_t height) {
  if (type == kSum || height <= 0) return sum;
  const auto count = static_cast<W>(height);
  return sum / (type == kAvg ? count : std::sqrt(count));
}

template <class T>
void SeqPool(const T* x, T* y, const seq_pool_attr_t* attr) {
  for (int column = 0; column < attr->w; ++column) {
    Wide<T> sum = 0;
    for (int64_t row = 0; row < attr->h; ++row)
      sum += x[row * attr->w + column];
    y[column] = Pool(attr->type, sum, attr->h);
  }
}

template <class T>
void EmbSeqPool(const T* table, const int64_t* idx, T* out,
                const emb_seq_pool_attr_t* attr) {
  const int64_t width = attr->table_width;
  const int64_t slots = attr->index_width;
  CheckIndices(kEmbSeqPool, idx, attr->index_height * slots,
               attr->table_height);
  for (int64_t slot = 0; slot < slots; ++slot) {
    for (int64_t column = 0; column < width; ++column) {
      Wide<T> sum = 0;
      for (int64_t row = 0; row < attr->index_height; ++row) {
        sum += table[idx[row * slots + slot] * width + column];
      }
      *out++ = Pool(attr->pool_type, sum, attr->index_height);
    }
  }
}

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_KERNELS_POOL_H_
