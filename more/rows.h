// Intrinsic kernels that work row by row.
#ifndef JITKERN_MORE_ROWS_H_
#define JITKERN_MORE_ROWS_H_

#include <cstdint>

#include "jit/math/exp.h"
#include "jit/math/statistics.h"
#include "more/bands.h"
#include "more/indices.h"
#include "more/loops.h"

namespace jitkern::more {
namespace {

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

// Sets y to the rows' softmax weights, and returns their sums.
template <class T, class Band>
JITKERN_INLINE PerRow<T, Band> StoreWeights(Band band, const T* x, T* y,
                                            int64_t n, PerRow<T, Band> max) {
  return Reduce<T, Sum>(band, n, [&](auto span) JITKERN_BODY {
    const auto values = span.Load(x);
    const auto weight = math::SoftmaxWeight(values - values.Repeat(max));
    span.Store(y, weight);
    return weight;
  });
}

template <class T>
void SoftmaxRows(const T* x, T* y, int n, int rows) {
  ForEachBand<T>(rows, n, [=](auto band, int64_t row) JITKERN_BODY {
    const T* from = x + row * n;
    T* to = y + row * n;
    const auto max = Reduce<T, FastMax>(
        band, n, [from](auto span) JITKERN_BODY { return span.Load(from); });
    const auto factor = 1.0 / StoreWeights(band, from, to, n, max);
    band.ForEach(n, [&](auto span) JITKERN_BODY {
      span.Store(to, span.Load(to) * VecOf<decltype(span)>::Repeat(factor));
    });
  });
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

template <class T, class Band, class V = PerRow<T, Band>>
JITKERN_INLINE math::Moments<V> MomentsAround(V pivot, Band band, const T* x,
                                              int n, V reciprocal_n, V eps) {
  V sum = 0;
  V sum_of_squares = 0;
  ForEachBlock(n, [&](int64_t start, int64_t count) JITKERN_BODY {
    typename Band::template Totals<Sum> first;
    typename Band::template Totals<Sum> second;
    band.ForEach(count, [&](auto span) JITKERN_BODY {
      const auto values = span.Load(x + start);
      const auto deviation = values - values.Repeat(pivot);
      first.Add(span, deviation);
      second.AddSquare(span, deviation);
    });
    sum = sum + first.Total();
    sum_of_squares = sum_of_squares + second.Total();
  });
  return {sum, sum_of_squares, reciprocal_n, eps};
}

template <class T>
void LayerNorm(T* x, T* out, T* mean, T* var, const T* scale, const T* bias,
               int rows, float eps, int n) {
  const int64_t pivot_count = math::PivotCount(n);
  const Vec<T> pivot_factor = math::Reciprocal(Vec<T>(pivot_count));
  const Vec<T> reciprocal_n = math::Reciprocal(Vec<T>(n));
  ForEachBand<T>(rows, n, [=](auto band, int64_t row) JITKERN_BODY {
    using R = PerRow<T, decltype(band)>;
    const T* from = x + row * n;
    const auto load = [from](auto span)
                          JITKERN_BODY { return span.Load(from); };
    const R pivot =
        Reduce<T, Sum>(band, pivot_count, load) * R::Repeat(pivot_factor);
    const math::Moments<R> moments =
        MomentsAround(pivot, band, from, n, R::Repeat(reciprocal_n), R(eps));
    StorePerRow(mean, row, pivot + moments.drift);
    StorePerRow(var, row, moments.variance);
    band.ForEach(n, [&](auto span) JITKERN_BODY {
      using V = VecOf<decltype(span)>;
      const V y = Fms(load(span) - V::Repeat(pivot), V::Repeat(moments.gain),
                      V::Repeat(moments.shift));
      span.Store(out + row * n,
                 Fma(y, scale != nullptr ? span.LoadShared(scale) : 1.0,
                     bias != nullptr ? span.LoadShared(bias) : -0.0));
    });
  });
}

template <class T>
void RMSNorm(const T* x, T* out, const T* scale, int rows, float eps, int n) {
  ForEachBand<T>(rows, n, [=](auto band, int64_t row) JITKERN_BODY {
    using R = PerRow<T, decltype(band)>;
    const T* from = x + row * n;
    const R squares = Reduce<T, Sum>(band, n, [from](auto span) JITKERN_BODY {
      const auto values = span.Load(from);
      return values * values;
    });
    const R gain = math::RmsGain<R>(squares, n, eps);
    band.ForEach(n, [&](auto span) JITKERN_BODY {
      const auto y = span.Load(from) * VecOf<decltype(span)>::Repeat(gain);
      span.Store(out + row * n,
                 scale != nullptr ? y * span.LoadShared(scale) : y);
    });
  });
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
