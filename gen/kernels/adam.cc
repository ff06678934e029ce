// Adam optimisers.
#include "jit/math/adam.h"

#include "gen/kernels/kernels.h"

namespace jitkern::gen {

// (step, param, grad, m, v, param_out, m_out, v_out, n)
void EmitAdam(Assembler& a, const Key& key) {
  Define(a, [&](Builder& b) {
    b.Columns(Width(b, key, 8));
    const auto array = [&b](int i) { return b.Row(b.Pointer(i)); };
    const auto step = math::AdamFields<Value>(
        [&b](int i) { return b.Load(b.Scalar(b.Pointer(0)), i); });
    const auto [param, m, v] = math::AdamUpdate<Value>(
        key.type, step, {b.Load(array(1)), b.Load(array(3)), b.Load(array(4))},
        b.Load(array(2)));
    b.Store(array(5), param);
    b.Store(array(6), m);
    b.Store(array(7), v);
  });
}

void EmitAdamW(Assembler& a, const Key& key) { EmitAdam(a, key); }

}  // namespace jitkern::gen
