// A span is the part of a row that a loop's body works on, in any array.
#ifndef JITKERN_MORE_SIMD_SPANS_H_
#define JITKERN_MORE_SIMD_SPANS_H_

#include <cstdint>

#include "more/simd/hints.h"
#include "more/simd/vec.h"

namespace jitkern::more {
namespace {

// `count` elements from `start`, in one register. With kRows, it has
// those of several rows, `stride` apart, in a register each.
template <class T, int kRows = 1>
struct ThinSpan {
  using V = Vec<T, kRows>;

  // From the rows that row_at(0) to row_at(kRows - 1) point to.
  template <class RowAt>
  JITKERN_INLINE V LoadRows(RowAt row_at) const {
    return V::LoadEach([&](int i) JITKERN_BODY { return row_at(i) + start; },
                       count);
  }
  JITKERN_INLINE V Load(const T* array) const {
    return LoadRows([&](int i) JITKERN_BODY { return array + i * stride; });
  }
  // From an array that all rows share.
  JITKERN_INLINE V LoadShared(const T* array) const {
    return V::Repeat(ThinSpan<T>{start, count}.Load(array));
  }
  JITKERN_INLINE void Store(T* array, V value) const {
    value.StoreEach(
        [&](int i) JITKERN_BODY { return array + i * stride + start; }, count);
  }
  // `value`, made harmless to Combine in the lanes that are not to count.
  template <class Combine>
  JITKERN_INLINE V Keep(V value, Combine /*combine*/) const {
    if (count == kLanes<T>) {
      return Combine::kIdempotent ? value : And(value, V::LanesFrom(repeated));
    }
    const V beyond = V::LanesFrom(count);
    return Or(AndNot(beyond, value), And(beyond, Combine::kIdentity));
  }
  // The column that register i starts at.
  JITKERN_INLINE int64_t Start(int /*i*/) const { return start; }
  // Each lane's column.
  JITKERN_INLINE V Columns() const {
    return V::Repeat(Vec<T>::Broadcast(start) + V::LaneIndices());
  }

  int64_t start;
  int count = kLanes<T>;
  int64_t stride = 0;
  int repeated = 0;  // the first lanes, which the span before had too
};

// The same interface for kCount whole registers of one row. The last is moved
// back where the row ends within it, which costs less than loading and storing
// a part of it does. In place, a body must therefore load an array before it
// stores to it.
template <class T, int kCount>
struct WideSpan {
  using V = Vec<T, kCount>;
  static constexpr int count = kLanes<T>;

  template <class RowAt>
  JITKERN_INLINE V LoadRows(RowAt row_at) const {
    return Load(row_at(0));
  }
  JITKERN_INLINE V Load(const T* array) const {
    return V::LoadEach(Places(array));
  }
  JITKERN_INLINE V LoadShared(const T* array) const { return Load(array); }
  JITKERN_INLINE void Store(T* array, V value) const {
    value.StoreEach(Places(array));
  }
  template <class Combine>
  JITKERN_INLINE V Keep(V value, Combine /*combine*/) const {
    if constexpr (!Combine::kIdempotent) {
      const int64_t overlap = start + (kCount - 1) * kLanes<T> - last;
      value.SetPart(kCount - 1,
                    And(value.Part(kCount - 1), Vec<T>::LanesFrom(overlap)));
    }
    return value;
  }
  JITKERN_INLINE int64_t Start(int i) const {
    return i < kCount - 1 ? start + i * kLanes<T> : last;
  }
  JITKERN_INLINE V Columns() const {
    return V::Gather([&](int i) JITKERN_BODY {
      return Vec<T>::Broadcast(Start(i) - i * kLanes<T>) +
             (V::LaneIndices() + i * kLanes<T>);
    });
  }
  // Where each register is in `array`.
  template <class Pointer>
  JITKERN_INLINE auto Places(Pointer array) const {
    Pointer first = array + start;
    if (kCount > 2) HideFromOptimizer(first);
    return [first, moved = array + last](int i) JITKERN_BODY {
      return i < kCount - 1 ? first + i * kLanes<T> : moved;
    };
  }

  int64_t start;
  int64_t last = start + (kCount - 1) * kLanes<T>;
};

// The vector type of a span.
template <class Span>
using VecOf = typename Span::V;

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_SIMD_SPANS_H_
