// Intrinsic LayerNorm and RMSNorm.
#ifndef JITKERN_MORE_KERNELS_NORM_H_
#define JITKERN_MORE_KERNELS_NORM_H_

#include <cstdint>

#include "jit/math/statistics.h"
#include "more/simd/bands.h"
#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

template <class T, class Band, class Deviation>
JITKERN_INLINE math::DeviationSums<PerRow<T, Band>> SumDeviations(
    Band band, const T* x, int n, Deviation deviation_of) {
  // The sums of the deviations, and after them those of their squares.
  using Both = Vec<T, 2 * Band::kRows>;
  const auto block_sum = [&](int64_t start, int64_t end) JITKERN_BODY {
    Accumulator<T, Sum, Band::kRows> first;
    Accumulator<T, Sum, Band::kRows> second;
    band.ForEach(start, end, [&](auto span) JITKERN_BODY {
      const auto deviation = deviation_of(span.Load(x));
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
  return {sums.Half(0), sums.Half(1)};
}

// The `sums_of` of jit/math/statistics.h.
template <class T>
struct SumsOfLargeRow {
  [[gnu::noinline]] math::DeviationSums<Vec<T>> operator()(Vec<T> scale,
                                                           Vec<T> pivot) const {
    return SumDeviations(OneRow<T, 2>(), x, n, [&](auto values) JITKERN_BODY {
      return Fms(values, values.Repeat(scale), values.Repeat(pivot));
    });
  }

  const T* x;
  int n;
};

// Calls body(i) for each row of a band whose `measure`, which is never
// negative, is not below `limit`.
template <class T, int kRows, class Body>
JITKERN_INLINE void ForEachLargeRow(Vec<T, kRows> measure, double limit,
                                    Body body) {
  if (CombineParts(measure, Sum()).First() < static_cast<T>(limit)) [[likely]] {
    return;
  }
  JITKERN_FOR(i, kRows) {
    if (!(measure.Part(i).First() < static_cast<T>(limit))) body(i);
  }
}

template <class T>
[[gnu::cold, gnu::noinline]] math::Moments<Vec<T>> MomentsOfLargeRow(
    const T* x, int n, T magnitude, float eps) {
  return math::LargeMoments<Vec<T>>(magnitude, math::Reciprocal(Vec<T>(n)), eps,
                                    SumsOfLargeRow<T>{x, n});
}

template <class T>
[[gnu::cold, gnu::noinline]] T RmsGainOfLargeRow(const T* x, int n, float eps) {
  return math::LargeRmsGain<Vec<T>>(n, eps, SumsOfLargeRow<T>{x, n}).First();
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
    const auto sums =
        SumDeviations(band, from, n, [&](auto values) JITKERN_BODY {
          return values - values.Repeat(pivot);
        });
    math::Moments<R> moments =
        math::MomentsAround(pivot, sums, R::Repeat(reciprocal_n), R(eps));
    const R magnitude = math::Magnitude(moments);
    ForEachLargeRow(
        magnitude, math::LargeMagnitude(magnitude), [&](int i) JITKERN_BODY {
          const auto large = MomentsOfLargeRow(from + int64_t{i} * n, n,
                                               magnitude.Part(i).First(), eps);
          moments.pivot.SetPart(i, large.pivot);
          moments.drift.SetPart(i, large.drift);
          moments.variance.SetPart(i, large.variance);
          moments.root.SetPart(i, large.root);
        });
    StorePerRow(mean, row, moments.Mean());
    StorePerRow(var, row, moments.variance);
    const R gain = moments.Gain();
    const R shift = moments.Shift();
    band.WithoutOverlap(x == out).ForEach(0, n, [&](auto span) JITKERN_BODY {
      using V = VecOf<decltype(span)>;
      const V y = Fms(load(span) - V::Repeat(moments.pivot), V::Repeat(gain),
                      V::Repeat(shift));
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
    R gain = math::RmsGain<R>(squares, n, eps);
    ForEachLargeRow(squares, math::kInfinity, [&](int i) JITKERN_BODY {
      gain.SetPart(i, RmsGainOfLargeRow(from + int64_t{i} * n, n, eps));
    });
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
