// Intrinsic kernels of attention: rotary embeddings and masked softmaxes.
#ifndef JITKERN_MORE_ATTENTION_H_
#define JITKERN_MORE_ATTENTION_H_

#include <cstdint>

#include "jit/math/attention.h"
#include "jit/math/exp.h"
#include "jit/math/statistics.h"
#include "more/loops.h"
#include "more/rows.h"

namespace jitkern::more {
namespace {

template <class T>
void RoPE(const T* x, const T* cos, const T* sin, T* y, int rows, int heads,
          int n) {
  const int half = n / 2;
  for (int row = 0; row < rows && n > 0; ++row, cos += half, sin += half) {
    for (int head = 0; head < heads; ++head, x += n, y += n) {
      ForEachSpan<T, 2>(half, [&](auto span) JITKERN_BODY {
        const auto first = span.Load(x);
        const auto second = span.Load(x + half);
        const auto c = span.Load(cos);
        const auto s = span.Load(sin);
        span.Store(y, math::Rotate(first, Xor(second, -0.0), c, s));
        span.Store(y + half, math::Rotate(second, first, c, s));
      });
    }
  }
}

// The span's elements of an array that has one for each pair of them.
template <class T, int kCount>
JITKERN_INLINE Vec<T> LoadByPair(WholeSpan<T, kCount> span, const T* array) {
  return Vec<T>::LoadFirst(array + span.start / 2, kLanes<T> / 2).Doubled();
}
template <class T>
JITKERN_INLINE Vec<T> LoadByPair(TailSpan<T> span, const T* array) {
  return Vec<T>::LoadFirst(array + span.start / 2, span.count / 2).Doubled();
}

template <class T>
void RoPEInterleaved(const T* x, const T* cos, const T* sin, T* y, int rows,
                     int heads, int n) {
  for (int row = 0; row < rows && n > 0; ++row, cos += n / 2, sin += n / 2) {
    for (int head = 0; head < heads; ++head, x += n, y += n) {
      ForEachSpan<T, 1>(n, [&](auto span) JITKERN_BODY {
        const Vec<T> pairs = span.Load(x);
        span.Store(y,
                   math::Rotate(pairs, TurnPairs(pairs), LoadByPair(span, cos),
                                LoadByPair(span, sin)));
      });
    }
  }
}

// Rows of different lengths cannot form a band, so each stage takes a few rows
// in turn before the next stage starts.
constexpr int kRowsInFlight = 8;

template <class T>
int RowsInFlight(int64_t remaining, int n) {
  constexpr int kMostElements = (8 << 10) / sizeof(T);
  int rows = kRowsInFlight;
  while (rows > 1 && (rows > remaining || n > kMostElements / rows)) rows /= 2;
  return rows;
}

// Row i of y becomes the softmax of its first length(i) scores, and zeros.
// score(i)(span) gives those.
template <class T, class Length, class Score>
JITKERN_INLINE void SoftmaxOfScores(T* y, int n, int rows, Length length,
                                    Score score) {
  for (int64_t first = 0, count = 0; first < rows && n > 0; first += count) {
    count = RowsInFlight<T>(rows - first, n);
    Vec<T> kept[kRowsInFlight];  // each row's maximum, and then its factor
    for (int64_t i = 0; i < count; ++i) {
      T* row = y + (first + i) * n;
      kept[i] = math::MaskedPeak(Reduce<T, FastMax>(
          length(first + i),
          [&, scores = score(first + i)](auto span) JITKERN_BODY {
            const auto value = scores(span);
            span.Store(row, value);
            return value;
          }));
    }
    for (int64_t i = 0; i < count; ++i) {
      T* row = y + (first + i) * n;
      kept[i] = math::Reciprocal(
          StoreWeights(OneRow<T>(), row, row, length(first + i), kept[i]));
    }
    for (int64_t i = 0; i < count; ++i) {
      T* row = y + (first + i) * n;
      const int64_t seen = length(first + i);
      Map(row, row, seen,
          [factor = kept[i]](auto v) { return v * v.Repeat(factor); });
      ForEachSpan<T>(n - seen, [&](auto span) JITKERN_BODY {
        span.Store(row + seen, 0.0);
      });
    }
  }
}

template <class T>
void MaskedSoftmax(const T* x, const T* mask, T* y, int n, int rows,
                   int mask_rows, float scale) {
  SoftmaxOfScores(
      y, n, rows, [n](int64_t) -> int64_t { return n; },
      [=](int64_t row) {
        const T* added = mask != nullptr ? mask + row % mask_rows * n : nullptr;
        return [=](auto span) JITKERN_BODY {
          return Fma(span.Load(x + row * n), scale,
                     added != nullptr ? span.Load(added) : 0.0);
        };
      });
}

template <class T>
void CausalSoftmax(const T* x, T* y, int n, int rows, int past, float scale) {
  SoftmaxOfScores(
      y, n, rows,
      [n, past](int64_t row) -> int64_t {
        const int64_t seen = past + row + 1;
        return seen < 0 ? 0 : seen < n ? seen : n;
      },
      [=](int64_t row) {
        return [=](auto span)
                   JITKERN_BODY { return span.Load(x + row * n) * scale; };
      });
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_ATTENTION_H_
