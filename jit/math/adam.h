#ifndef JITKERN_JIT_MATH_ADAM_H_
#define JITKERN_JIT_MATH_ADAM_H_

#include "jit/math/basic.h"
#include "jitkern/kernel_types.h"

namespace jitkern::math {

template <class V>
struct AdamState {
  V param;
  V m;
  V v;
};

// `type` is kAdam, which adds the decay to the gradient, or kAdamW, which
// shrinks the parameter.
template <class V>
JITKERN_INLINE AdamState<V> AdamUpdate(KernelType type, const adam_t<V>& step,
                                       AdamState<V> old, V grad) {
  if (type == kAdam) grad = Fma(step.weight_decay, old.param, grad);
  const V m = Fma(step.beta1, old.m, step.rest1 * grad);
  const V v = Fma(step.beta2, old.v, step.rest2 * grad * grad);
  const V direction = m / Fma(Sqrt(v), step.root_gain, step.epsilon);
  const V param = type == kAdam ? old.param : old.param * step.kept;
  return {Fnma(step.rate, direction, param), m, v};
}

// The adam_t whose i-th field is field(i).
template <class V, class Field>
JITKERN_INLINE adam_t<V> AdamFields(Field field) {
  static_assert(sizeof(adam_t<float>) == 9 * sizeof(float));
  return {field(0), field(1), field(2), field(3), field(4),
          field(5), field(6), field(7), field(8)};
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_ADAM_H_
