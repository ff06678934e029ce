// Row kernels take short rows four at a time, a register for each, since one
// row's reductions would leave the core waiting. A kernel is written once, for
// either kind of band.
#ifndef JITKERN_MORE_SIMD_BANDS_H_
#define JITKERN_MORE_SIMD_BANDS_H_

#include <cstdint>

#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

template <class T, int kCount = 4>
struct OneRow {
  static constexpr int kRows = 1;

  // Wide spans are safe in place as they are.
  JITKERN_INLINE OneRow WithoutOverlap(bool /*needed*/ = true) const {
    return *this;
  }

  template <class Body>
  JITKERN_INLINE void ForEach(int64_t start, int64_t end, Body body) const {
    ForEachSpan<T, kCount>(start, end, body);
  }
};

template <class T>
struct FourRows {
  static constexpr int kRows = 4;

  // The last span is moved back to end with the row, over columns that are
  // done. A pass in place must forbid that, and gets a part of a register.
  JITKERN_INLINE FourRows WithoutOverlap(bool needed = true) const {
    return {stride, needed};
  }

  template <class Body>
  JITKERN_INLINE void ForEach(int64_t start, int64_t end, Body body) const {
    using Span = ThinSpan<T, kRows>;
    const int rest = (end - start) & (kLanes<T> - 1);
    const bool back = !no_overlap && end - start > kLanes<T>;
    for (; start < end - rest; start += kLanes<T>) {
      body(Span{start, kLanes<T>, stride});
    }
    if (rest == 0) return;
    body(back ? Span{end - kLanes<T>, kLanes<T>, stride, kLanes<T> - rest}
              : Span{start, rest, stride});
  }

  int64_t stride;
  bool no_overlap = false;
};

// One value for each row of a band, in every lane of its register.
template <class T, class Band>
using PerRow = Vec<T, Band::kRows>;

// Calls body(band, row) with the first row of each band of a dense matrix.
template <class T, class Body>
JITKERN_INLINE void ForEachBand(int rows, int n, Body body) {
  constexpr int kLongestShortRow = 2048 / sizeof(T);
  int64_t row = 0;
  for (; n <= kLongestShortRow && row + FourRows<T>::kRows <= rows;
       row += FourRows<T>::kRows) {
    body(FourRows<T>{n}, row);
  }
  for (; row < rows; ++row) body(OneRow<T>(), row);
}

// Each row's combination of term(span) over its first `columns`.
template <class T, class Combine, Weight kWeight = kLight, class Term>
JITKERN_INLINE Vec<T> Reduce(OneRow<T> /*band*/, int64_t columns, Term term) {
  return Reduce<T, Combine, kWeight>(columns, term);
}

template <class T, class Combine, Weight kWeight = kLight, class Term>
JITKERN_INLINE auto Reduce(FourRows<T> band, int64_t columns, Term term) {
  Accumulator<T, Combine, band.kRows> totals;
  band.ForEach(0, columns,
               [&](auto span) JITKERN_BODY { totals.Add(span, term(span)); });
  return totals.Total();
}

// Writes each row's value to an array, unless that is null.
template <class T, int kRows>
JITKERN_INLINE void StorePerRow(T* array, int64_t row, Vec<T, kRows> values) {
  if (array == nullptr) return;
  JITKERN_FOR(i, kRows) array[row + i] = values.Part(i).First();
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_SIMD_BANDS_H_
