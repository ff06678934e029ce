// The loops of the intrinsic kernels.
#ifndef JITKERN_MORE_SIMD_LOOPS_H_
#define JITKERN_MORE_SIMD_LOOPS_H_

#include <cstdint>

#include "jit/math/basic.h"
#include "more/simd/spans.h"
#include "more/simd/vec.h"

namespace jitkern::more {
namespace {

// How a reduction combines values. kIdentity changes nothing, and where
// kIdempotent, neither does a value that comes twice.
struct Sum {
  static constexpr double kIdentity = 0;
  static constexpr bool kIdempotent = false;
  template <class V>
  JITKERN_INLINE V operator()(V a, V b) const {
    return a + b;
  }
};

// Unspecified if an input is NaN.
struct FastMax {
  static constexpr double kIdentity = -math::kInfinity;
  static constexpr bool kIdempotent = true;
  template <class V>
  JITKERN_INLINE V operator()(V a, V b) const {
    return Max(a, b);
  }
};

// The last iteration of a light body is peeled, so that its loop need not test
// for the end of the row. In a heavy body such tests cost nothing, and copies
// cost much.
enum Weight { kLight, kHeavy };

// Calls `body` with the next kCount registers, and says whether more follow.
template <class T, int kCount, class Body>
JITKERN_INLINE bool TakeSpan(int64_t& start, int64_t end, Body& body) {
  HideFromOptimizer(start);
  const int64_t last = start + (kCount - 1) * kLanes<T>;
  const int64_t limit = end - kLanes<T>;
  body(WideSpan<T, kCount>{start, last < limit ? last : limit});
  start += kCount * kLanes<T>;
  return start < end;
}

// Calls `body` with spans that cover the columns from `start` to `end`, at most
// kCount registers wide. The thin ones come first, so that a ragged end falls
// to a wide one.
template <class T, int kCount = 4, Weight kWeight = kLight, class Body>
JITKERN_INLINE void ForEachSpan(int64_t start, int64_t end, Body body) {
  static_assert(kCount == 2 || kCount == 4 || kCount == 8);
  const int64_t count = end - start;
  // The bits of this from kLanes up are those of the number of registers.
  const int64_t padded = count + kLanes<T> - 1;
  if constexpr (kWeight == kLight) {
    if (count < kLanes<T>) [[unlikely]] {
      if (count > 0) body(ThinSpan<T>{start, static_cast<int>(count)});
      return;
    }
  } else if (count <= 0) {
    return;
  }
  if (padded & kLanes<T>) {
    const bool is_whole = kWeight == kLight || count >= kLanes<T>;
    body(ThinSpan<T>{start, is_whole ? kLanes<T> : static_cast<int>(count)});
    start += kLanes<T>;
    if (start >= end) return;
  }
  if constexpr (kCount > 2) {
    if ((padded & 2 * kLanes<T>)&&!TakeSpan<T, 2>(start, end, body)) return;
  }
  if constexpr (kCount > 4) {
    if ((padded & 4 * kLanes<T>)&&!TakeSpan<T, 4>(start, end, body)) return;
  }
  if constexpr (kWeight == kLight) {
    constexpr int kSize = kCount * kLanes<T>;
    for (; start < end - kSize; start += kSize) {
      HideFromOptimizer(start);
      body(WideSpan<T, kCount>{start});
    }
    HideFromOptimizer(start);
    body(WideSpan<T, kCount>{start, end - kLanes<T>});
  } else {
    while (TakeSpan<T, kCount>(start, end, body)) continue;
  }
}

// The same, from column 0.
template <class T, int kCount = 4, Weight kWeight = kLight, class Body>
JITKERN_INLINE void ForEachSpan(int64_t n, Body body) {
  ForEachSpan<T, kCount, kWeight>(0, n, body);
}

// Combines the values of spans, lane by lane, in a register for each of kRows.
// A wide span is combined within itself first, so little waits for the total.
template <class T, class Combine, int kRows = 1>
struct Accumulator {
  template <class Span>
  JITKERN_INLINE void Add(const Span& span, VecOf<Span> value) {
    lanes = Combine()(
        lanes, CombineParts<kRows>(span.Keep(value, Combine()), Combine()));
  }

  // Both factors are masked, as zero times an infinity is NaN.
  template <class Span>
  JITKERN_INLINE void AddProduct(const Span& span, VecOf<Span> a,
                                 VecOf<Span> b) {
    a = span.Keep(a, Sum());
    b = span.Keep(b, Sum());
    if constexpr (a.kParts == kRows) {
      lanes = Fma(a, b, lanes);
    } else {
      const auto pairs = Fma(a.Half(0), b.Half(0), a.Half(1) * b.Half(1));
      lanes = lanes + CombineParts(pairs, Sum());
    }
  }

  // Each row's result, in every lane.
  JITKERN_INLINE Vec<T, kRows> Total() const {
    return CombineLanes(lanes, Combine());
  }

  Vec<T, kRows> lanes = Combine::kIdentity;
};

// The sum of block_sum(start, end), a V, over blocks of `size` that cover n.
template <class V, class BlockSum>
JITKERN_INLINE V SumInBlocks(int64_t n, int64_t size, BlockSum block_sum) {
  V total = 0;
  V partial = 0;
  for (int64_t start = 0;; start += size) {
    HideFromOptimizer(start);
    const bool is_last = n - start <= size;
    partial = partial + block_sum(start, is_last ? n : start + size);
    if (is_last) return total + partial;
    math::Carry<V>(total, partial, 0.0);
  }
}

// The combination of term(span) from `start` to `end`, lane by lane.
template <class T, class Combine, int kCount, Weight kWeight, class Term>
JITKERN_INLINE Vec<T> ReduceBlock(int64_t start, int64_t end, Term term) {
  Accumulator<T, Combine> total;
  ForEachSpan<T, kCount, kWeight>(
      start, end, [&](auto span) JITKERN_BODY { total.Add(span, term(span)); });
  return total.lanes;
}

// The combination of term(span) over n elements, in every lane.
template <class T, class Combine, Weight kWeight = kLight, class Term>
JITKERN_INLINE Vec<T> Reduce(int64_t n, Term term) {
  Vec<T> total = Combine::kIdentity;
  if constexpr (Combine::kIdempotent) {
    total = ReduceBlock<T, Combine, 4, kWeight>(0, n, term);
  } else {
    total = SumInBlocks<Vec<T>>(
        n, math::kLongestSum, [&](int64_t start, int64_t end) JITKERN_BODY {
          return ReduceBlock<T, Combine, 4, kWeight>(start, end, term);
        });
  }
  return CombineLanes(total, Combine());
}

// Sets y to formula(x).
template <Weight kWeight = kLight, class T, class Formula>
JITKERN_INLINE void Map(const T* x, T* y, int64_t n, Formula formula) {
  ForEachSpan<T, 4, kWeight>(
      n, [&](auto span) JITKERN_BODY { span.Store(y, formula(span.Load(x))); });
}

// Sets z to formula(x, y).
template <class T, class Formula>
JITKERN_INLINE void Map(const T* x, const T* y, T* z, int64_t n,
                        Formula formula) {
  ForEachSpan<T>(n, [&](auto span) JITKERN_BODY {
    span.Store(z, formula(span.Load(x), span.Load(y)));
  });
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_SIMD_LOOPS_H_
