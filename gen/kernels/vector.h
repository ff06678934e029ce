// Kernels over one vector.
#ifndef JITKERN_GEN_KERNELS_VECTOR_H_
#define JITKERN_GEN_KERNELS_VECTOR_H_

#include "gen/kernels/emitter.h"
#include "jit/math/activations.h"

namespace jitkern::gen {
namespace {

using Binary = Value (*)(const Value&, const Value&);
using Layout = Stream (Builder::*)(Array);

// `x` is a vector or a scalar, as `layout` says.
void EmitBinary(AnyEmitter e, Layout layout, Array x, Array y, Array z, Int n,
                Binary formula) {
  e.Define([&](Builder& b) {
    e.SetLength(b, n);
    const Value first = b.Load((b.*layout)(x));
    const Value second = b.Load(b.Row(y));
    b.Store(b.Row(z), formula(first, second));
  });
}

void EmitActivation(AnyEmitter e, KernelType type, Array x, Array y, Int n) {
  e.Define([&](Builder& b) {
    e.SetLength(b, n);
    const Value value = math::Activate(type, b.Load(b.Row(x)));
    b.Store(b.Row(y), value);
  });
}

void EmitReduction(AnyEmitter e, Array x, Array res, Int n,
                   Value (*reduce)(Value)) {
  e.Define([&](Builder& b) {
    e.SetLength(b, n);
    const Value value = reduce(b.Load(b.Row(x)));
    b.Store(b.Scalar(res), value);
  });
}

void Emit(Emitter<kVAdd> e, Array x, Array y, Array z, Int n) {
  EmitBinary(e, &Builder::Row, x, y, z, n, operator+);
}

void Emit(Emitter<kVSub> e, Array x, Array y, Array z, Int n) {
  EmitBinary(e, &Builder::Row, x, y, z, n, operator-);
}

void Emit(Emitter<kVMul> e, Array x, Array y, Array z, Int n) {
  EmitBinary(e, &Builder::Row, x, y, z, n, operator*);
}

void Emit(Emitter<kVAddRelu> e, Array x, Array y, Array z, Int n) {
  EmitBinary(e, &Builder::Row, x, y, z, n,
             [](const Value& p, const Value& q) { return math::Relu(p + q); });
}

void Emit(Emitter<kVScal> e, Array a, Array x, Array y, Int n) {
  EmitBinary(e, &Builder::Scalar, a, x, y, n, operator*);
}

void Emit(Emitter<kVAddBias> e, Array a, Array x, Array y, Int n) {
  EmitBinary(e, &Builder::Scalar, a, x, y, n, operator+);
}

template <KernelType kType>
requires(math::IsActivation(kType)) void Emit(Emitter<kType> e, Array x,
                                              Array y, Int n) {
  EmitActivation(e, kType, x, y, n);
}

void Emit(Emitter<kHSum> e, Array x, Array res, Int n) {
  EmitReduction(e, x, res, n, RowSum);
}

}  // namespace
}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_VECTOR_H_
