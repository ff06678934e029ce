// Intrinsic LayerNorm and RMSNorm.
#ifndef JITKERN_MORE_KERNELS_NORM_H_
#define JITKERN_MORE_KERNELS_NORM_H_

#include <cstdint>

#include "jit/math/statistics.h"
#include "more/simd/bands.h"
#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

template <class T, class Band, class V = PerRow<T, Band>>
JITKERN_INLINE math::Moments<V> MomentsAround(V pivot, Band band, const T* x,
                                              int n, V reciprocal_n, V eps) {
  // The sums of the deviations, and after them those of their squares.
  using Both = Vec<T, 2 * Band::kRows>;
  const auto block_sum = [&](int64_t start, int64_t end) JITKERN_BODY {
    Accumulator<T, Sum, Band::kRows> first;
    Accumulator<T, Sum, Band::kRows> second;
    band.ForEach(start, end, [&](auto span) JITKERN_BODY {
      const auto values = span.Load(x);
      const auto deviation = values - values.Repeat(pivot);
      first.Add(span, deviation);
      second.AddProduct(span, deviation, deviation);
    });
    return Both::Gather([&](int i) JITKERN_BODY {
      return (i < Band::kRows ? first : second).lanes.Part(i % Band::kRows);
    });
  };
  // Rows in a band are short.
  const Both sums = CombineLanes(
      Band::kRows > 1 ? block_sum(0, n)
                      : SumInBlocks<Both>(n, math::kLongestSum, block_sum),
      Sum());
  return {sums.Half(0), sums.Half(1), reciprocal_n, eps};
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
    band.WithoutOverlap(x == out).ForEach(0, n, [&](auto span) JITKERN_BODY {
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
    band.WithoutOverlap(x == out).ForEach(0, n, [&](auto span) JITKERN_BODY {
      const auto y = span.Load(from) * VecOf<decltype(span)>::Repeat(gain);
      span.Store(out + row * n,
                 scale != nullptr ? y * span.LoadShared(scale) : y);
    });
  });
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_NORM_H_
