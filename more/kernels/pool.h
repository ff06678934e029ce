// Intrinsic pools: sums down the columns of a matrix.
#ifndef JITKERN_MORE_KERNELS_POOL_H_
#define JITKERN_MORE_KERNELS_POOL_H_

#include <cstdint>

#include "jit/math/statistics.h"
#include "more/simd/indices.h"
#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

// Pools the rows that row_at(i * step) points to, for i below `height`.
template <class T, class RowAt>
JITKERN_INLINE void Pool(SeqPoolType type, int64_t height, int64_t width,
                         int64_t step, RowAt row_at, T* y) {
  Vec<T> factor = 1.0;
  if (type != kSum) factor = math::PoolFactor(type, Vec<T>::Broadcast(height));
  ForEachSpan<T, 8, kHeavy>(width, [&](auto span) JITKERN_BODY {
    using V = VecOf<decltype(span)>;
    // Rows take turns at several sums, so that no addition waits for another.
    constexpr int kSums = V::kParts == 1 ? 4 : 8 / V::kParts;
    const auto block_sum = [&](int64_t start, int64_t end) JITKERN_BODY {
      V sums[kSums];
      JITKERN_FOR(i, kSums) sums[i] = 0;
      int64_t at = start * step;
      int64_t left = end - start;
      for (; left >= kSums; left -= kSums, at += kSums * step) {
        JITKERN_FOR(i, kSums) {
          sums[i] = sums[i] + span.Load(row_at(at + i * step));
        }
        if (kSums > 1) HideFromOptimizer(left);
      }
      V sum = sums[0];
      JITKERN_FOR(i, kSums - 1) sum = sum + sums[i + 1];
      for (; left > 0; --left, at += step) sum = sum + span.Load(row_at(at));
      return sum;
    };
    const V sum = SumInBlocks<V>(height, math::kLongestColumnSum, block_sum);
    span.Store(y, sum * V::Repeat(factor));
  });
}

template <class T>
void SeqPool(const T* x, T* y, const seq_pool_attr_t* attr) {
  const auto row_at = [x](int64_t at) { return x + at; };
  Pool(attr->type, attr->h, attr->w, /*step=*/attr->w, row_at, y);
}

template <class T>
void EmbSeqPool(const T* table, const int64_t* idx, T* out,
                const emb_seq_pool_attr_t* attr) {
  const int64_t width = attr->table_width;
  const int64_t slots = attr->index_width;
  GuardIndices(kEmbSeqPool, idx, attr->index_height * slots,
               attr->table_height);
  for (int64_t slot = 0; slot < slots; ++slot) {
    const auto row_at = [=](int64_t at) {
      return table + idx[at + slot] * width;
    };
    Pool(attr->pool_type, attr->index_height, width, slots, row_at,
         out + slot * width);
  }
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_POOL_H_
