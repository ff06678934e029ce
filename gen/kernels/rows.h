// Kernels that copy, scale or update whole rows.
#ifndef JITKERN_GEN_KERNELS_ROWS_H_
#define JITKERN_GEN_KERNELS_ROWS_H_

#include "gen/kernels/emitter.h"
#include "gen/x86/entry.h"

namespace jitkern::gen {
namespace {

void Emit(Emitter<kVBroadcast> e, Array x, Array y, Int h, Int len) {
  e.Define([&](Builder& b) {
    e.SetShape(b, h, len);
    const Value row = b.Load(b.Row(x));
    b.Store(b.Matrix(y), row);
  });
}

void Emit(Emitter<kNCHW16CMulNC> e, Array x, Array y, Array z, Int height,
          Int width) {
  e.Define([&](Builder& b) {
    b.Rows(b.Product(b.Read(height), b.Read(width))).Columns(16);
    const Value factors = b.Load(b.Row(y));
    const Value product = b.Load(b.Matrix(x)) * factors;
    b.Store(b.Matrix(z), product);
  });
}

void Emit(Emitter<kSgd> e, Array lr, Array param, Array grad, Array rows,
          Array out, Struct<sgd_attr_t> attr) {
  const auto update = [&](Builder& b) {
    b.Rows(b.Field(attr, &sgd_attr_t::selected_rows_size)).Columns(e.key.width);
    const Stream picks = b.Column(rows);
    const Value rate = b.Load(b.Scalar(lr));
    const Value old = b.Load(b.PickedRows(b.Row(param), picks));
    const Value slope = b.Load(b.Matrix(grad));
    b.Store(b.PickedRows(b.Row(out), picks), Fnma(rate, slope, old));
  };
  GuardIndices(e.a,
               {.kernel = kSgd,
                .indices = rows,
                .attr = attr,
                .height_field = OffsetOf(&sgd_attr_t::param_height),
                .count_field = OffsetOf(&sgd_attr_t::selected_rows_size)},
               [&] { e.Define(update); });
}

}  // namespace
}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_ROWS_H_
