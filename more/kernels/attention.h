// Intrinsic kernels of attention: rotary embeddings and masked softmaxes.
#ifndef JITKERN_MORE_KERNELS_ATTENTION_H_
#define JITKERN_MORE_KERNELS_ATTENTION_H_

#include <cstdint>

#include "jit/math/attention.h"
#include "jit/math/exp.h"
#include "jit/math/statistics.h"
#include "more/kernels/rows.h"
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
        Forget(head);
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

// Sets y to the softmax of score(span) over a band's first n columns.
template <class T, class Band, class Score>
JITKERN_INLINE void SoftmaxOfScores(Band band, T* y, int64_t n, Score score) {
  const auto max = Reduce<T, FastMax>(band, n, [&](auto span) JITKERN_BODY {
    const auto scores = score(span);
    span.Store(y, scores);
    return scores;
  });
  SoftmaxBelow(math::MaskedPeak(max), band, y, y, n);
}

template <class T>
void MaskedSoftmax(const T* x, const T* mask, T* y, int n, int rows,
                   int mask_rows, float scale) {
  if (n <= 0) return;
  int64_t mask_row = 0;
  ForEachBand<T>(rows, n, [&](auto band, int64_t row) JITKERN_BODY {
    const T* masks[band.kRows] = {};
    if (mask != nullptr) {
      JITKERN_FOR(i, band.kRows) {
        masks[i] = mask + mask_row * n;
        if (++mask_row == mask_rows) mask_row = 0;
      }
    }
    const auto mask_at = [&](int i) JITKERN_BODY { return masks[i]; };
    const auto score = [&](auto span) JITKERN_BODY {
      return Fma(span.Load(x + row * n), scale,
                 mask != nullptr ? span.LoadRows(mask_at) : 0.0);
    };
    SoftmaxOfScores(band.Once(y == x || y == mask), y + row * n, n, score);
  });
}

template <class T>
void CausalSoftmax(const T* x, T* y, int n, int rows, int past, float scale) {
  if (n <= 0) return;
  const auto seen = [n, past](int64_t row) -> int64_t {
    const int64_t count = past + row + 1;
    return count < 0 ? 0 : count < n ? count : n;
  };
  ForEachBand<T>(rows, n, [=](auto band, int64_t row) JITKERN_BODY {
    // A band goes as far as its last row sees, and the others hide the excess.
    const int64_t length = seen(row + band.kRows - 1);
    const int64_t shortest = seen(row);
    const auto score = [&](auto span) JITKERN_BODY {
      using V = VecOf<decltype(span)>;
      const V scores = span.Load(x + row * n) * scale;
      if (band.kRows == 1 || span.start + span.count <= shortest) return scores;
      const V ends = V::Gather([&](int i) JITKERN_BODY {
        return Vec<T>::Broadcast(past + row + 1) + i;
      });
      return IfLess(span.Columns(), ends, scores, -math::kInfinity);
    };
    SoftmaxOfScores(band.Once(y == x), y + row * n, length, score);
    band.ForEach(length, n,
                 [&](auto span) JITKERN_BODY { span.Store(y + row * n, 0.0); });
  });
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_ATTENTION_H_
