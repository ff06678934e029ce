// The loops of the intrinsic kernels.
#ifndef JITKERN_MORE_LOOPS_H_
#define JITKERN_MORE_LOOPS_H_

#include <cstdint>

#include "jit/math/basic.h"
#include "more/vec.h"

namespace jitkern::more {
namespace {

// kCount whole registers, starting at element `start` of any array.
template <class T, int kCount>
struct WholeSpan {
  using V = Vec<T, kCount>;

  JITKERN_INLINE V Load(const T* array) const { return V::Load(array + start); }
  // From an array that all rows share.
  JITKERN_INLINE V LoadShared(const T* array) const { return Load(array); }
  JITKERN_INLINE void Store(T* array, V value) const {
    value.Store(array + start);
  }
  JITKERN_INLINE V Keep(V value, double /*filler*/) const { return value; }
  JITKERN_INLINE int size() const { return V::kSize; }

  int64_t start;
};

// The `count` elements that are left over at the end.
template <class T>
struct TailSpan {
  using V = Vec<T>;

  JITKERN_INLINE V Load(const T* array) const {
    return V::LoadFirst(array + start, count);
  }
  JITKERN_INLINE V LoadShared(const T* array) const { return Load(array); }
  JITKERN_INLINE void Store(T* array, V value) const {
    value.StoreFirst(array + start, count);
  }
  // `value`, with `filler` in the lanes past the end.
  JITKERN_INLINE V Keep(V value, double filler) const {
    return IfLess(V::LaneIndices(), V::Broadcast(count), value, filler);
  }
  JITKERN_INLINE int size() const { return count; }

  int64_t start;
  int count;
};

// The vector type of a span.
template <class Span>
using VecOf = typename Span::V;

// Calls `body` with spans that cover n elements, the widest first.
template <class T, int kCount = 4, class Body>
JITKERN_INLINE void ForEachSpan(int64_t n, Body body) {
  int64_t i = 0;
  if constexpr (kCount > 1) {
    for (; i + kCount * kLanes<T> <= n; i += kCount * kLanes<T>) {
      body(WholeSpan<T, kCount>{i});
    }
  }
#pragma GCC unroll 1
  for (; i + kLanes<T> <= n; i += kLanes<T>) body(WholeSpan<T, 1>{i});
  if (i < n) body(TailSpan<T>{i, static_cast<int>(n - i)});
}

// The same, for a body that may see an element twice. A span that is moved back
// to end at n costs less than the narrower ones that it replaces.
template <class T, int kCount = 4, class Body>
JITKERN_INLINE void ForEachSpanOverlapping(int64_t n, Body body) {
  constexpr int kSize = kCount * kLanes<T>;
  if (n >= kSize) {
    for (int64_t i = 0; i < n; i += kSize) {
      body(WholeSpan<T, kCount>{i + kSize <= n ? i : n - kSize});
    }
  } else if constexpr (kCount > 1) {
    ForEachSpanOverlapping<T, 1>(n, body);
  } else if (n > 0) {
    body(TailSpan<T>{0, static_cast<int>(n)});
  }
}

// For the lambdas that the loops call.
#define JITKERN_BODY __attribute__((always_inline))

struct Sum {
  static constexpr double kIdentity = 0;
  template <class V>
  JITKERN_INLINE V operator()(V a, V b) const {
    return a + b;
  }
};

// Unspecified if an input is NaN.
struct FastMax {
  static constexpr double kIdentity = -math::kInfinity;
  template <class V>
  JITKERN_INLINE V operator()(V a, V b) const {
    return Max(a, b);
  }
};

struct MaxOrNan : FastMax {
  template <class V>
  JITKERN_INLINE V operator()(V a, V b) const {
    return NanWhereUnordered(a, b, Max(a, b));
  }
};

// A reduction of the values of the spans that ForEachSpan makes.
template <class T, class Combine, int kCount = 4>
class Accumulator {
 public:
  template <class Span>
  JITKERN_INLINE void Add(const Span& span, VecOf<Span> value) {
    if constexpr (VecOf<Span>::kSize == kLanes<T>) {
      narrow_ = Combine()(narrow_, span.Keep(value, Combine::kIdentity));
    } else {
      wide_ = Combine()(wide_, value);
    }
  }

  template <class Span>
  JITKERN_INLINE void AddSquare(const Span& span, VecOf<Span> value) {
    if constexpr (VecOf<Span>::kSize == kLanes<T>) {
      Add(span, value * value);
    } else {
      wide_ = Fma(value, value, wide_);
    }
  }

  // The result, in every lane.
  JITKERN_INLINE Vec<T> Total() const {
    return CombineLanes(Combine()(CombineParts(wide_, Combine()), narrow_),
                        Combine());
  }

 private:
  Vec<T, kCount> wide_ = Combine::kIdentity;
  Vec<T> narrow_ = Combine::kIdentity;
};

// Calls body(start, count) on blocks short enough to sum with little error.
template <class Body>
JITKERN_INLINE void ForEachBlock(int64_t n, Body body) {
  for (int64_t start = 0; start < n; start += math::kLongestSum) {
    body(start, n - start < math::kLongestSum ? n - start : math::kLongestSum);
  }
}

// The combination of term(span) over n elements, in every lane.
template <class T, class Combine, int kCount = 4, class Term>
JITKERN_INLINE Vec<T> Reduce(int64_t n, Term term) {
  Vec<T> total = Combine::kIdentity;
  ForEachBlock(n, [&](int64_t start, int64_t count) JITKERN_BODY {
    Accumulator<T, Combine, kCount> block;
    ForEachSpan<T, kCount>(count, [&](auto span) JITKERN_BODY {
      span.start += start;
      block.Add(span, term(span));
    });
    total = Combine()(total, block.Total());
  });
  return total;
}

// Sets y to formula(x).
template <class T, class Formula>
JITKERN_INLINE void Map(const T* x, T* y, int64_t n, Formula formula) {
  ForEachSpan<T>(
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

#endif  // JITKERN_MORE_LOOPS_H_
