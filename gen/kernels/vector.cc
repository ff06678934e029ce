// Kernels over one vector.
#include "gen/kernels/kernels.h"
#include "jit/math/activations.h"

namespace jitkern::gen {
namespace {

using Binary = Value (*)(Value, Value);
using MakeStream = Stream (*)(Integer);

// (x, y, z, n), where x is a vector or a scalar.
void EmitBinary(Assembler& a, const Key& key, MakeStream x, Binary formula) {
  Define(a, [&](Builder& b) {
    SetLength(b, key, 3);
    const Value first = b.Load(x(b.Pointer(0)));
    const Value second = b.Load(b.Row(b.Pointer(1)));
    b.Store(b.Row(b.Pointer(2)), formula(first, second));
  });
}

// (x, y, n)
void EmitUnary(Assembler& a, const Key& key) {
  Define(a, [&](Builder& b) {
    SetLength(b, key, 2);
    b.Store(b.Row(b.Pointer(1)),
            math::Activate(key.type, b.Load(b.Row(b.Pointer(0)))));
  });
}

}  // namespace

void EmitReduction(Assembler& a, const Key& key, Value (*reduce)(Value)) {
  Define(a, [&](Builder& b) {
    SetLength(b, key, 2);
    b.Store(b.Scalar(b.Pointer(1)), reduce(b.Load(b.Row(b.Pointer(0)))));
  });
}

void EmitVAdd(Assembler& a, const Key& key) {
  EmitBinary(a, key, Builder::Row, operator+);
}

void EmitVSub(Assembler& a, const Key& key) {
  EmitBinary(a, key, Builder::Row, operator-);
}

void EmitVMul(Assembler& a, const Key& key) {
  EmitBinary(a, key, Builder::Row, operator*);
}

void EmitVAddRelu(Assembler& a, const Key& key) {
  EmitBinary(a, key, Builder::Row,
             [](Value x, Value y) { return math::Relu(x + y); });
}

void EmitVScal(Assembler& a, const Key& key) {
  EmitBinary(a, key, Builder::Scalar, operator*);
}

void EmitVAddBias(Assembler& a, const Key& key) {
  EmitBinary(a, key, Builder::Scalar, operator+);
}

void EmitVCopy(Assembler& a, const Key& key) { EmitUnary(a, key); }
void EmitVIdentity(Assembler& a, const Key& key) { EmitUnary(a, key); }
void EmitVRelu(Assembler& a, const Key& key) { EmitUnary(a, key); }
void EmitVSquare(Assembler& a, const Key& key) { EmitUnary(a, key); }
void EmitVExp(Assembler& a, const Key& key) { EmitUnary(a, key); }
void EmitVSigmoid(Assembler& a, const Key& key) { EmitUnary(a, key); }
void EmitVTanh(Assembler& a, const Key& key) { EmitUnary(a, key); }
void EmitVGelu(Assembler& a, const Key& key) { EmitUnary(a, key); }
void EmitVGeluTanh(Assembler& a, const Key& key) { EmitUnary(a, key); }
void EmitVSilu(Assembler& a, const Key& key) { EmitUnary(a, key); }

void EmitHSum(Assembler& a, const Key& key) { EmitReduction(a, key, RowSum); }
void EmitHMax(Assembler& a, const Key& key) { EmitReduction(a, key, RowMax); }

}  // namespace jitkern::gen
