// Intrinsic kernels that work row by row.
#ifndef JITKERN_MORE_ROWS_H_
#define JITKERN_MORE_ROWS_H_

#include <cstdint>

#include "jit/math/exp.h"
#include "jit/math/statistics.h"
#include "more/indices.h"
#include "more/loops.h"

namespace jitkern::more {
namespace {

// Calls each stage on a few rows before the next stage, since one row's
// reductions would leave the core waiting.
constexpr int kRowsInFlight = 8;

template <class T>
int RowsInFlight(int64_t remaining, int n) {
  constexpr int kMostElements = (8 << 10) / sizeof(T);
  int rows = kRowsInFlight;
  while (rows > 1 && (rows > remaining || n > kMostElements / rows)) rows /= 2;
  return rows;
}

template <class T>
void VBroadcast(const T* x, T* y, int64_t h, int64_t len) {
  for (int64_t row = 0; row < h && len > 0; ++row) {
    Map(x, y + row * len, len, [](auto v) { return v; });
  }
}

template <class T>
void NCHW16CMulNC(const T* x, const T* y, T* z, int height, int width) {
  using V = Vec<T, 16 / kLanes<T>>;
  const int64_t size = int64_t{height} * width * V::kSize;
  if (size <= 0) return;
  const V factors = V::Load(y);
  for (int64_t i = 0; i < size; i += V::kSize) {
    (V::Load(x + i) * factors).Store(z + i);
  }
}

// Sets y to a row's softmax weights, and returns their sum.
template <class T>
JITKERN_INLINE Vec<T> StoreWeights(const T* x, T* y, int64_t n, Vec<T> max) {
  return Reduce<T, Sum>(n, [&](auto span) JITKERN_BODY {
    const auto values = span.Load(x);
    const auto weight = math::SoftmaxWeight(values - values.Repeat(max));
    span.Store(y, weight);
    return weight;
  });
}

template <class T>
void SoftmaxRows(const T* x, T* y, int n, int rows) {
  for (int count = 0; rows > 0; rows -= count) {
    count = RowsInFlight<T>(rows, n);
    Vec<T> kept[kRowsInFlight];  // each row's maximum, and then its factor
    for (int64_t i = 0; i < count; ++i) kept[i] = FastMaxOf(x + i * n, n);
    for (int64_t i = 0; i < count; ++i) {
      kept[i] = 1.0 / StoreWeights(x + i * n, y + i * n, n, kept[i]);
    }
    for (int i = 0; i < count; ++i, x += n, y += n) {
      Map(y, y, n, [factor = kept[i]](auto v) { return v * v.Repeat(factor); });
    }
  }
}

template <class T>
void SoftmaxColumns(const T* x, T* y, int64_t size, int width) {
  ForEachSpan<T>(width, [&](auto span) JITKERN_BODY {
    using V = VecOf<decltype(span)>;
    V max = FastMax::kIdentity;
    for (int64_t i = 0; i < size; i += width) max = Max(max, span.Load(x + i));
    V sum = 0;
    for (int64_t i = 0; i < size; i += width) {
      const V weight = math::SoftmaxWeight(span.Load(x + i) - max);
      span.Store(y + i, weight);
      sum = sum + weight;
    }
    const V factor = 1.0 / sum;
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
JITKERN_INLINE math::Moments<Vec<T>> MomentsAround(Vec<T> pivot, const T* x,
                                                   int n, float eps) {
  Vec<T> sum = 0;
  Vec<T> sum_of_squares = 0;
  ForEachBlock(n, [&](int64_t start, int64_t count) JITKERN_BODY {
    Accumulator<T, Sum> first;
    Accumulator<T, Sum> second;
    ForEachSpan<T>(count, [&](auto span) JITKERN_BODY {
      const auto values = span.Load(x + start);
      const auto deviation = values - values.Repeat(pivot);
      first.Add(span, deviation);
      second.AddSquare(span, deviation);
    });
    sum = sum + first.Total();
    sum_of_squares = sum_of_squares + second.Total();
  });
  return {sum, sum_of_squares, math::Reciprocal(Vec<T>(n)), eps};
}

template <class T>
void LayerNorm(T* x, T* out, T* mean, T* var, const T* scale, const T* bias,
               int rows, float eps, int n) {
  const int64_t pivot_count = math::PivotCount(n);
  const Vec<T> pivot_factor = math::Reciprocal(Vec<T>(pivot_count));
  for (int count = 0; rows > 0; rows -= count) {
    count = RowsInFlight<T>(rows, n);
    Vec<T> pivots[kRowsInFlight];
    Vec<T> gains[kRowsInFlight];
    Vec<T> shifts[kRowsInFlight];
    for (int64_t i = 0; i < count; ++i) {
      const auto load = [row = x + i * n](auto span) { return span.Load(row); };
      pivots[i] = Reduce<T, Sum>(pivot_count, load) * pivot_factor;
    }
    for (int64_t i = 0; i < count; ++i) {
      const auto moments = MomentsAround(pivots[i], x + i * n, n, eps);
      gains[i] = moments.gain;
      shifts[i] = moments.shift;
      if (mean != nullptr) *mean++ = (pivots[i] + moments.drift).First();
      if (var != nullptr) *var++ = moments.variance.First();
    }
    for (int i = 0; i < count; ++i, x += n, out += n) {
      ForEachSpan<T>(n, [=, pivot = pivots[i], gain = gains[i],
                         shift = shifts[i]](auto span) JITKERN_BODY {
        using V = VecOf<decltype(span)>;
        const V y = Fms(span.Load(x) - V::Repeat(pivot), V::Repeat(gain),
                        V::Repeat(shift));
        span.Store(out, Fma(y, scale != nullptr ? span.Load(scale) : 1.0,
                            bias != nullptr ? span.Load(bias) : -0.0));
      });
    }
  }
}

template <class T>
void RMSNorm(const T* x, T* out, const T* scale, int rows, float eps, int n) {
  for (int count = 0; rows > 0 && n > 0; rows -= count) {
    count = RowsInFlight<T>(rows, n);
    Vec<T> gains[kRowsInFlight];
    for (int64_t i = 0; i < count; ++i) {
      const Vec<T> squares = Reduce<T, Sum>(n, [&](auto span) JITKERN_BODY {
        const auto values = span.Load(x + i * n);
        return values * values;
      });
      gains[i] = math::RmsGain<Vec<T>>(squares, n, eps);
    }
    for (int i = 0; i < count; ++i, x += n, out += n) {
      ForEachSpan<T>(n, [=, gain = gains[i]](auto span) JITKERN_BODY {
        const auto y = span.Load(x) * VecOf<decltype(span)>::Repeat(gain);
        span.Store(out, scale != nullptr ? y * span.Load(scale) : y);
      });
    }
  }
}

// Finds the first block that holds the maximum, and ranks only its columns.
template <class T>
void ArgMax(const T* x, int* index, int n, int rows) {
  constexpr int64_t kBlock = 512;
  const auto length = [n](int64_t start) {
    return n - start < kBlock ? n - start : kBlock;
  };
  for (int row = 0; row < rows; ++row, x += n) {
    int64_t best = 0;
    T max = FastMax::kIdentity;
    for (int64_t start = 0; start < n && !__builtin_isnan(max);
         start += kBlock) {
      const auto load = [&](auto span) { return span.Load(x + start); };
      const T block_max = Reduce<T, MaxOrNan>(length(start), load).First();
      if (block_max <= max) continue;
      best = start;
      max = block_max;
    }
    const Vec<T> rank =
        Reduce<T, FastMax, 1>(length(best), [&](auto span) JITKERN_BODY {
          const Vec<T> column =
              Vec<T>::LaneIndices() + Vec<T>::Broadcast(span.start);
          return math::ArgMaxRank(span.Load(x + best), Vec<T>::Broadcast(max),
                                  column);
        });
    index[row] =
        n > 0 ? static_cast<int>(best) - static_cast<int>(rank.First()) : -1;
  }
}

template <class T>
void Sgd(const T* lr, const T* param, const T* grad, const int64_t* rows,
         T* out, const sgd_attr_t* attr) {
  const int64_t count = attr->selected_rows_size;
  const int64_t width = attr->param_width;
  GuardIndices(kSgd, rows, count, attr->param_height);
  if (count <= 0 || width <= 0) return;
  const T rate = *lr;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t start = rows[i] * width;
    Map(param + start, grad + i * width, out + start, width,
        [rate](auto p, auto g) { return Fnma(g.Broadcast(rate), g, p); });
  }
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_ROWS_H_
