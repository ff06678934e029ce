// Intrinsic softmaxes.
#ifndef JITKERN_MORE_KERNELS_SOFTMAX_H_
#define JITKERN_MORE_KERNELS_SOFTMAX_H_

#include <cstdint>

#include "jit/math/attention.h"
#include "jit/math/exp.h"
#include "jit/math/log.h"
#include "jit/math/statistics.h"
#include "more/simd/bands.h"
#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

// Stores a span's exponentials, and returns them.
template <class T, class Span, class Max>
JITKERN_INLINE VecOf<Span> StoreWeights(Span span, const T* x, const Max& max,
                                        T* y) {
  const auto weight =
      math::SoftmaxWeight(span.Load(x) - VecOf<Span>::Repeat(max));
  span.Store(y, weight);
  return weight;
}

// Sets y to the softmax of a band's first n columns, whose maximum is known.
// Three kernels share this code.
template <class T, class Band>
[[gnu::noinline]] void SoftmaxBelow(const PerRow<T, Band>& max, Band band,
                                    const T* x, T* y, int64_t n) {
  // WithoutOverlap() even out of place, which must not change the order of the
  // sum.
  const auto factor = math::Reciprocal(Reduce<T, Sum, kHeavy>(
      band.WithoutOverlap(), n,
      [&](auto span) JITKERN_BODY { return StoreWeights(span, x, max, y); }));
  band.WithoutOverlap().ForEach(0, n, [&](auto span) JITKERN_BODY {
    span.Store(y, span.Load(y) * VecOf<decltype(span)>::Repeat(factor));
  });
}

template <class T>
void SoftmaxRows(const T* x, T* y, int n, int rows) {
  ForEachBand<T>(rows, n, [=](auto band, int64_t row) JITKERN_BODY {
    const T* from = x + row * n;
    const auto max = Reduce<T, FastMax>(
        band, n, [from](auto span) JITKERN_BODY { return span.Load(from); });
    SoftmaxBelow(max, band, from, y + row * n, n);
  });
}

template <class T>
void SoftmaxColumns(const T* x, T* y, int64_t size, int width) {
  ForEachSpan<T, 4, kHeavy>(width, [&](auto span) JITKERN_BODY {
    using V = VecOf<decltype(span)>;
    V max = FastMax::kIdentity;
    for (int64_t i = 0; i < size; i += width) max = Max(max, span.Load(x + i));
    const auto block_sum = [&](int64_t start, int64_t end) JITKERN_BODY {
      V sum = 0;
      for (int64_t i = start; i < end; i += width) {
        sum = sum + StoreWeights(span, x + i, max, y + i);
      }
      return sum;
    };
    const V sum = SumInBlocks<V>(size, int64_t{math::kLongestColumnSum} * width,
                                 block_sum);
    const V factor = math::Reciprocal(sum);
    for (int64_t i = 0; i < size; i += width) {
      span.Store(y + i, span.Load(y + i) * factor);
    }
  });
}

template <class T>
void Softmax(const T* x, T* y, int n, int rows, int remain) {
  if (remain == 1) return SoftmaxRows(x, y, n, rows);
  for (int64_t row = 0; row < rows && n > 0; ++row) {
    SoftmaxColumns(x + row * n, y + row * n, n, remain);
  }
}

template <class T>
void LogSoftmax(const T* x, T* y, int n, int rows) {
  if (n <= 0) return;
  ForEachBand<T>(rows, n, [=](auto band, int64_t row) JITKERN_BODY {
    const T* from = x + row * n;
    const auto max = Reduce<T, FastMax>(
        band, n, [from](auto span) JITKERN_BODY { return span.Load(from); });
    const auto shifted = [&](auto span) JITKERN_BODY {
      return span.Load(from) - VecOf<decltype(span)>::Repeat(max);
    };
    const auto others =
        Reduce<T, Sum, kHeavy>(band, n, [&](auto span) JITKERN_BODY {
          using V = VecOf<decltype(span)>;
          return IfEqual(shifted(span), V(0.0), V(0.0),
                         math::Exp(shifted(span)));
        });
    const auto ties = Reduce<T, Sum>(band, n, [&](auto span) JITKERN_BODY {
      using V = VecOf<decltype(span)>;
      return IfEqual(shifted(span), V(0.0), V(1.0), V(0.0));
    });
    const auto log_sum = math::LogOfOnePlus(others + (ties - 1.0));
    band.WithoutOverlap(x == y).ForEach(0, n, [&](auto span) JITKERN_BODY {
      span.Store(y + row * n,
                 shifted(span) - VecOf<decltype(span)>::Repeat(log_sum));
    });
  });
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
    SoftmaxOfScores(band.WithoutOverlap(y == x || y == mask), y + row * n, n,
                    score);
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
    SoftmaxOfScores(band.WithoutOverlap(y == x), y + row * n, length, score);
    band.ForEach(length, n,
                 [&](auto span) JITKERN_BODY { span.Store(y + row * n, 0.0); });
  });
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_SOFTMAX_H_
