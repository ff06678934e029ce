// Intrinsic pools: sums down the columns of a matrix.
#ifndef JITKERN_MORE_POOL_H_
#define JITKERN_MORE_POOL_H_

#include <cstdint>

#include "jit/math/statistics.h"
#include "more/indices.h"
#include "more/loops.h"

namespace jitkern::more {
namespace {

// Pools the rows that row_at(0) to row_at(height - 1) point to.
template <class T, class RowAt>
JITKERN_INLINE void Pool(SeqPoolType type, int64_t height, int64_t width,
                         RowAt row_at, T* y) {
  const Vec<T> factor =
      type == kSum ? 1.0 : math::PoolFactor(type, Vec<T>(height));
  const auto pool = [&](auto span) JITKERN_BODY {
    using V = VecOf<decltype(span)>;
    const auto load = [&](int64_t row)
                          JITKERN_BODY { return span.Load(row_at(row)); };
    V sum = 0;
    int64_t row = 0;
    for (; row + 4 <= height; row += 4) {
      sum =
          sum + ((load(row) + load(row + 1)) + (load(row + 2) + load(row + 3)));
    }
    for (; row < height; ++row) sum = sum + load(row);
    span.Store(y, sum * V::Repeat(factor));
  };
  ForEachSpan<T>(width, pool);
}

template <class T>
void SeqPool(const T* x, T* y, const seq_pool_attr_t* attr) {
  const int64_t width = attr->w;
  Pool(
      attr->type, attr->h, width, [=](int64_t row) { return x + row * width; },
      y);
}

template <class T>
void EmbSeqPool(const T* table, const int64_t* idx, T* out,
                const emb_seq_pool_attr_t* attr) {
  const int64_t width = attr->table_width;
  const int64_t slots = attr->index_width;
  GuardIndices(kEmbSeqPool, idx, attr->index_height * slots,
               attr->table_height);
  for (int64_t slot = 0; slot < slots; ++slot) {
    const auto row_at = [=](int64_t row) {
      return table + idx[row * slots + slot] * width;
    };
    Pool(attr->pool_type, attr->index_height, width, row_at,
         out + slot * width);
  }
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_POOL_H_
