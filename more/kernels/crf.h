// The intrinsic forward pass of Viterbi decoding.
#ifndef JITKERN_MORE_KERNELS_CRF_H_
#define JITKERN_MORE_KERNELS_CRF_H_

#include <cstdint>

#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

template <class T>
void CRFDecoding(int steps, const T* x, const T* w, T* alpha, int* track,
                 int tags) {
  if (steps <= 0) return;
  const int64_t width = tags;
  Map(w, x, alpha, width, [](auto start, auto score) { return start + score; });
  for (int64_t step = 1; step < steps; ++step) {
    const T* previous = alpha + (step - 1) * width;
    // The lanes are the tags that this step goes to.
    ForEachSpan<T, 4, kHeavy>(width, [&](auto span) JITKERN_BODY {
      using V = VecOf<decltype(span)>;
      V best = FastMax::kIdentity;
      V best_tag = 0;
      Vec<T> tag = 0;
      for (int64_t from = 0; from < width; ++from, tag = tag + 1.0) {
        // A multiply-add, since on AMD the adders also do Max and comparisons.
        const V score = Fma(span.Load(w + (from + 2) * width), 1.0,
                            V::Broadcast(previous[from]));
        best_tag = IfLess(best, score, V::Repeat(tag), best_tag);
        best = Max(best, score);
      }
      span.Store(alpha + step * width, best + span.Load(x + step * width));
      JITKERN_FOR(i, V::kParts) {
        T found[kLanes<T>];
        best_tag.Part(i).Store(found);
        int* to = track + step * width + span.Start(i);
        for (int lane = 0; lane < span.count; ++lane) {
          to[lane] = static_cast<int>(found[lane]);
        }
      }
    });
  }
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_CRF_H_
