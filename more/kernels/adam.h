// Intrinsic Adam optimisers.
#ifndef JITKERN_MORE_KERNELS_ADAM_H_
#define JITKERN_MORE_KERNELS_ADAM_H_

#include "jit/math/adam.h"
#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

template <KernelType kType, class T>
void AdamStep(const adam_t<T>* step, const T* param, const T* grad, const T* m,
              const T* v, T* param_out, T* m_out, T* v_out, int n) {
  if (n <= 0) return;
  T fields[sizeof(*step) / sizeof(T)];
  __builtin_memcpy(fields, step, sizeof(fields));
  // Two registers at a time keep the divider busy.
  ForEachSpan<T, 2, kHeavy>(n, [&](auto span) JITKERN_BODY {
    using V = VecOf<decltype(span)>;
    const auto field = [&](int i)
                           JITKERN_BODY { return V::Broadcast(fields[i]); };
    const auto next = math::AdamUpdate(
        kType, math::AdamFields<V>(field),
        {span.Load(param), span.Load(m), span.Load(v)}, span.Load(grad));
    span.Store(param_out, next.param);
    span.Store(m_out, next.m);
    span.Store(v_out, next.v);
  });
}

template <class T>
constexpr auto Adam = AdamStep<kAdam, T>;
template <class T>
constexpr auto AdamW = AdamStep<kAdamW, T>;

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_ADAM_H_
