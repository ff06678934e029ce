// Adam optimisers.
#ifndef JITKERN_GEN_KERNELS_ADAM_H_
#define JITKERN_GEN_KERNELS_ADAM_H_

#include "gen/kernels/emitter.h"
#include "jit/math/adam.h"

namespace jitkern::gen {
namespace {

void EmitAdam(AnyEmitter e, Struct<adam_t<float>> step, Array param, Array grad,
              Array m, Array v, Array param_out, Array m_out, Array v_out,
              Int n) {
  e.Define([&](Builder& b) {
    e.SetLength(b, n);
    const auto load = [&b](Array array) { return b.Load(b.Row(array)); };
    const auto fields = math::AdamFields<Value>(
        [&](int i) { return b.Load({.base = b.Read(step)}, i); });
    const auto next = math::AdamUpdate<Value>(
        e.key.type, fields, {load(param), load(m), load(v)}, load(grad));
    b.Store(b.Row(param_out), next.param);
    b.Store(b.Row(m_out), next.m);
    b.Store(b.Row(v_out), next.v);
  });
}

template <KernelType kType>
requires(kType == kAdam || kType == kAdamW) void Emit(Emitter<kType> e,
                                                      auto... arguments) {
  EmitAdam(e, arguments...);
}

}  // namespace
}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_ADAM_H_
