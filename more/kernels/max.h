// Intrinsic kernels that find a maximum, or else a NaN.
#ifndef JITKERN_MORE_KERNELS_MAX_H_
#define JITKERN_MORE_KERNELS_MAX_H_

#include <cstdint>

#include "more/simd/bands.h"
#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

// The maximum of each row, unless the band holds a NaN, which sets `nan`.
//
// Infinity plus a square is infinity or NaN, and so is the Or of such sums. The
// multipliers are free to work that out, where comparisons compete with Max.
template <class T, class Band>
JITKERN_INLINE PerRow<T, Band> FindMax(Band band, const T* x, int64_t n,
                                       bool& nan) {
  Accumulator<T, FastMax, Band::kRows> max;
  Vec<T> nan_flag = 0;
  band.ForEach(0, n, [&](auto span) JITKERN_BODY {
    const auto values = span.Load(x).Pinned();
    max.Add(span, values);
    // Short chains of multiply-adds, which the core can overlap.
    constexpr int kLinks = values.kParts < 4 ? values.kParts : 4;
    JITKERN_FOR(chain, values.kParts / kLinks) {
      Vec<T> sum = math::kInfinity;
      JITKERN_FOR(i, kLinks) {
        const Vec<T> value = values.Part(chain * kLinks + i);
        sum = Fma(value, value, sum);
      }
      nan_flag = Or(nan_flag, sum);
    }
  });
  nan |= HasNan(nan_flag.part[0]);
  return max.Total();
}

// The place of the first NaN, or n.
template <class T>
[[gnu::noinline]] int FindNan(const T* x, int n) {
  int i = 0;
  while (i + kLanes<T> < n && !HasNan(Vec<T>::Load(x + i).part[0])) {
    i += kLanes<T>;
  }
  while (i < n && !__builtin_isnan(x[i])) ++i;
  return i;
}

template <class T>
void HMax(const T* x, T* res, int n) {
  bool nan = false;
  const T max = FindMax(OneRow<T, 8>(), x, n, nan).First();
  *res = nan ? __builtin_nan("") : max;
}

// Each row's maximum, and a run of columns that holds the first of them.
template <class V>
struct Peak {
  V max;
  int64_t start;
  int64_t count;
};

template <class T>
JITKERN_INLINE auto FindPeak(FourRows<T> band, const T* x, int n, bool& nan) {
  return Peak<PerRow<T, FourRows<T>>>{FindMax(band, x, n, nan), 0, n};
}

// A long row is reduced to one block.
template <class T>
JITKERN_INLINE auto FindPeak(OneRow<T> /*band*/, const T* x, int n, bool& nan) {
  // Each block costs a reduction, and one of them is read again.
  const int64_t size = (n <= 256 * kLanes<T> ? 16 : 64) * kLanes<T>;
  const auto count = [=](int64_t start) {
    return n - start < size ? n - start : size;
  };
  Vec<T> max = FastMax::kIdentity;
  int64_t best = 0;
  for (int64_t start = 0; start < n; start += size) {
    const Vec<T> block = FindMax(OneRow<T, 8>(), x + start, count(start), nan);
    if (block.First() > max.First()) best = start;
    max = Max(max, block);
  }
  return Peak<Vec<T>>{max, best, count(best)};
}

template <class T>
void ArgMax(const T* x, int* index, int n, int rows) {
  if (n <= 0) {
    for (int row = 0; row < rows; ++row) index[row] = -1;
    return;
  }
  ForEachBand<T>(rows, n, [=](auto band, int64_t row) JITKERN_BODY {
    const T* from = x + row * n;
    bool nan = false;
    const auto peak = FindPeak(band, from, n, nan);
    // The first maximum has the highest rank, which is minus its column.
    const auto rank = Reduce<T, FastMax, kHeavy>(
        band, peak.count, [&](auto span) JITKERN_BODY {
          constexpr double kUnranked = -0x1p20;
          const auto values = span.Load(from + peak.start);
          return IfLess(values, values.Repeat(peak.max), kUnranked,
                        0.0 - span.Columns());
        });
    JITKERN_FOR(i, band.kRows) {
      index[row + i] = peak.start - static_cast<int>(rank.Part(i).First());
    }
    for (int i = 0; i < band.kRows && nan; ++i) {
      const int place = FindNan(from + i * n, n);
      if (place < n) index[row + i] = place;
    }
  });
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_MAX_H_
