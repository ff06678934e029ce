// Intrinsic kernels that work row by row.
#ifndef JITKERN_MORE_KERNELS_ROWS_H_
#define JITKERN_MORE_KERNELS_ROWS_H_

#include <cstdint>

#include "jit/math/exp.h"
#include "jit/math/statistics.h"
#include "more/kernels/indices.h"
#include "more/simd/bands.h"
#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

// Calls prepare(span)(row) for the spans of every row, each column in the order
// of the rows. Short rows share their spans, whose choice would else cost as
// much as their work.
template <class T, class Prepare>
JITKERN_INLINE void ForEachSpanOfRows(int64_t rows, int64_t n,
                                      Prepare prepare) {
  constexpr int64_t kSharingRows = 16;
  if (n <= 0) return;
  if (n > 8 * kLanes<T> || rows < 4) {
    for (int64_t row = 0; row < rows; ++row) {
      ForEachSpan<T>(n, [&](auto span) JITKERN_BODY { prepare(span)(row); });
    }
    return;
  }
  for (int64_t first = 0; first < rows; first += kSharingRows) {
    const int64_t end =
        first + kSharingRows < rows ? first + kSharingRows : rows;
    ForEachSpan<T, 4, kHeavy>(n, [&](auto span) JITKERN_BODY {
      const auto body = prepare(span);
      int64_t row = first;
      do {
        body(row);
      } while (++row < end);
    });
  }
}

template <class T>
void VBroadcast(const T* x, T* y, int64_t h, int64_t len) {
  ForEachSpanOfRows<T>(h, len, [=](auto span) JITKERN_BODY {
    return [=, values = span.Load(x)](int64_t row)
               JITKERN_BODY { span.Store(y + row * len, values); };
  });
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

// Sets y to the softmax of a band's first n columns, whose maximum is known.
// Three kernels share this code.
template <class T, class Band>
[[gnu::noinline]] void SoftmaxBelow(const PerRow<T, Band>& max, Band band,
                                    const T* x, T* y, int64_t n) {
  // Once() even out of place, which must not change the order of the sum.
  const auto factor = math::Reciprocal(
      Reduce<T, Sum, kHeavy>(band.Once(), n, [&](auto span) JITKERN_BODY {
        const auto values = span.Load(x);
        const auto weight = math::SoftmaxWeight(values - values.Repeat(max));
        span.Store(y, weight);
        return weight;
      }));
  band.Once().ForEach(0, n, [&](auto span) JITKERN_BODY {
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
  ForEachBlock(n, [&](int64_t start, int64_t end) JITKERN_BODY {
    Accumulator<T, Sum, Band::kRows> first;
    Accumulator<T, Sum, Band::kRows> second;
    band.ForEach(start, end, [&](auto span) JITKERN_BODY {
      const auto values = span.Load(x);
      const auto deviation = values - values.Repeat(pivot);
      first.Add(span, deviation);
      second.AddProduct(span, deviation, deviation);
    });
    sum = sum + first.lanes;
    sum_of_squares = sum_of_squares + second.lanes;
  });
  return {CombineLanes(sum, Sum()), CombineLanes(sum_of_squares, Sum()),
          reciprocal_n, eps};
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
    band.Once(x == out).ForEach(0, n, [&](auto span) JITKERN_BODY {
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
    band.Once(x == out).ForEach(0, n, [&](auto span) JITKERN_BODY {
      const auto y = span.Load(from) * VecOf<decltype(span)>::Repeat(gain);
      span.Store(out + row * n,
                 scale != nullptr ? y * span.LoadShared(scale) : y);
    });
  });
}

template <class T>
void Sgd(const T* lr, const T* param, const T* grad, const int64_t* rows,
         T* out, const sgd_attr_t* attr) {
  const int64_t count = attr->selected_rows_size;
  const int64_t width = attr->param_width;
  GuardIndices(kSgd, rows, count, attr->param_height);
  if (count <= 0 || width <= 0) return;
  const T rate = *lr;
  ForEachSpanOfRows<T>(count, width, [=](auto span) JITKERN_BODY {
    return [=](int64_t i) JITKERN_BODY {
      const int64_t start = rows[i] * width;
      const auto slope = span.Load(grad + i * width);
      span.Store(out + start,
                 Fnma(slope.Broadcast(rate), slope, span.Load(param + start)));
    };
  });
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_ROWS_H_
