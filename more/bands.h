// Row kernels take short rows four at a time, a register for each, since one
// row's reductions would leave the core waiting. A kernel is written once, for
// either kind of band.
#ifndef JITKERN_MORE_BANDS_H_
#define JITKERN_MORE_BANDS_H_

#include <cstdint>

#include "more/loops.h"

namespace jitkern::more {
namespace {

template <class T>
struct OneRow {
  static constexpr int kRows = 1;
  template <class Combine>
  using Totals = Accumulator<T, Combine>;

  template <class Body>
  JITKERN_INLINE void ForEach(int64_t columns, Body body) const {
    ForEachSpan<T>(columns, body);
  }
};

template <class T>
struct FourRows {
  static constexpr int kRows = 4;
  using V = Vec<T, kRows>;

  // The columns of a one-register span, in each row.
  template <class Columns>
  struct Span : Columns {
    using V = FourRows::V;

    JITKERN_INLINE V Load(const T* matrix) const {
      return V::Gather([&](int i) JITKERN_BODY {
        return Columns::Load(matrix + i * stride);
      });
    }
    JITKERN_INLINE V LoadShared(const T* row) const {
      return V::Repeat(Columns::Load(row));
    }
    JITKERN_INLINE void Store(T* matrix, V value) const {
#pragma GCC unroll 4
      for (int i = 0; i < kRows; ++i) {
        Columns::Store(matrix + i * stride, value.Part(i));
      }
    }
    JITKERN_INLINE V Keep(V value, double filler) const {
      return V::Gather([&](int i) JITKERN_BODY {
        return Columns::Keep(value.Part(i), filler);
      });
    }

    int64_t stride;
  };

  template <class Combine>
  class Totals {
   public:
    template <class Span>
    JITKERN_INLINE void Add(const Span& span, V value) {
      totals_ = Combine()(totals_, span.Keep(value, Combine::kIdentity));
    }
    template <class Span>
    JITKERN_INLINE void AddSquare(const Span& span, V value) {
      value = span.Keep(value, 0);
      totals_ = Fma(value, value, totals_);
    }
    JITKERN_INLINE V Total() const {
      return CombineWithinParts(totals_, Combine());
    }

   private:
    V totals_ = Combine::kIdentity;
  };

  template <class Body>
  JITKERN_INLINE void ForEach(int64_t columns, Body body) const {
    ForEachSpan<T, 1>(columns, [&](auto span) JITKERN_BODY {
      body(Span<decltype(span)>{span, stride});
    });
  }

  int64_t stride;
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
template <class T, class Combine, class Term>
JITKERN_INLINE Vec<T> Reduce(OneRow<T> /*band*/, int64_t columns, Term term) {
  return Reduce<T, Combine>(columns, term);
}

template <class T, class Combine, class Term>
JITKERN_INLINE auto Reduce(FourRows<T> band, int64_t columns, Term term) {
  typename FourRows<T>::template Totals<Combine> totals;
  band.ForEach(columns,
               [&](auto span) JITKERN_BODY { totals.Add(span, term(span)); });
  return totals.Total();
}

// Writes each row's value to an array, unless that is null.
template <class T, int kRows>
JITKERN_INLINE void StorePerRow(T* array, int64_t row, Vec<T, kRows> values) {
  for (int i = 0; i < kRows && array != nullptr; ++i) {
    array[row + i] = values.Part(i).First();
  }
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_BANDS_H_
