// Intrinsic rotary position embeddings.
#ifndef JITKERN_MORE_KERNELS_ROPE_H_
#define JITKERN_MORE_KERNELS_ROPE_H_

#include <cstdint>

#include "jit/math/attention.h"
#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

template <class T>
void RoPE(const T* x, const T* cos, const T* sin, T* y, int rows, int heads,
          int n) {
  const int64_t half = n / 2;
  const int64_t size = int64_t{heads} * n;
  for (int row = 0; row < rows && size > 0;
       ++row, x += size, y += size, cos += half, sin += half) {
    ForEachSpan<T, 2, kHeavy>(half, [&](auto span) JITKERN_BODY {
      const auto c = span.Load(cos);
      const auto s = span.Load(sin);
      for (int64_t head = 0; head < size; head += n) {
        HideFromOptimizer(head);
        const auto first = span.Load(x + head);
        const auto second = span.Load(x + half + head);
        span.Store(y + head, math::Rotate(first, Xor(second, -0.0), c, s));
        span.Store(y + half + head, math::Rotate(second, first, c, s));
      }
    });
  }
}

// The span's elements of an array that has one for each pair of them.
template <class T, class Span>
JITKERN_INLINE VecOf<Span> LoadByPair(Span span, const T* array) {
  const auto from = [&](int i)
                        JITKERN_BODY { return array + (span.Start(i) >> 1); };
  return VecOf<Span>::LoadEach(from, span.count / 2).Doubled();
}

template <class T>
void RoPEInterleaved(const T* x, const T* cos, const T* sin, T* y, int rows,
                     int heads, int n) {
  const int64_t size = int64_t{heads} * n;
  for (int row = 0; row < rows && size > 0;
       ++row, x += size, y += size, cos += n / 2, sin += n / 2) {
    ForEachSpan<T, 4, kHeavy>(n, [&](auto span) JITKERN_BODY {
      const auto c = LoadByPair(span, cos);
      const auto s = LoadByPair(span, sin);
      for (int64_t head = 0; head < size; head += n) {
        const auto pairs = span.Load(x + head);
        span.Store(y + head, math::Rotate(pairs, TurnPairs(pairs), c, s));
      }
    });
  }
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_ROPE_H_
