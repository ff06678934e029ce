// LayerNorm. RMSNorm is emitted from its row formula.
#ifndef JITKERN_GEN_KERNELS_NORM_H_
#define JITKERN_GEN_KERNELS_NORM_H_

#include "gen/formulas/norm.h"
#include "gen/kernels/emitter.h"
#include "gen/kernels/from_formula.h"

namespace jitkern::gen {
namespace {

void Emit(Emitter<kLayerNorm> e, Array x, Array out, Array mean, Array var,
          Array scale, Array bias, Int rows, Float eps, Int n) {
  DefineForEachAbsence(e, scale, bias, [&](Builder& b, auto scale, auto bias) {
    e.SetShape(b, rows, n);
    const Value epsilon = b.Read(eps);
    const Normalised row = NormaliseRow(b.Load(b.Matrix(x)), epsilon);
    const Value y = ScaleAndShift(row.value, scale, bias);
    b.Store(b.Matrix(out), y);
    const auto store_if_wanted = [&b](Array array, Value value) {
      Stream stream = b.Column(array);
      stream.nullable = true;
      b.Store(stream, value);
    };
    store_if_wanted(mean, row.mean);
    store_if_wanted(var, row.variance);
  });
}

}  // namespace
}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_NORM_H_
