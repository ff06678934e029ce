// Kernels of attention: rotary embeddings and masked softmaxes.
#include "jit/math/attention.h"

#include "gen/kernels/kernels.h"
#include "gen/x86/entry.h"
#include "gen/x86/frame.h"
#include "jit/math/exp.h"
#include "jit/math/statistics.h"

namespace jitkern::gen {
namespace {

// Past this, skipping a row's hidden part gains more than it costs to take the
// rows one at a time.
constexpr int64_t kWidestMaskedCausal = 128;

// (x, cos, sin, y, rows, heads, n), as batches of heads.
struct Rotation {
  Rotation(Builder& b, int64_t n, bool interleaved) {
    b.Batches(b.Int(4)).Rows(b.Int(5)).Columns(interleaved ? n : n / 2);
    const auto heads = [&](int i) -> Stream {
      return {b.Pointer(i), n, true, b.Product(b.Int(5), n)};
    };
    const auto angles = [&](int i) {
      return b.Load({.base = b.Pointer(i),
                     .by_column = true,
                     .batch_stride = n / 2,
                     .by_pair = interleaved});
    };
    x = heads(0);
    y = heads(3);
    cos = angles(1);
    sin = angles(2);
  }

  Stream x;
  Stream y;
  Value cos;
  Value sin;
};

void StoreSoftmax(Builder& b, Integer pointer, Value score) {
  const Stream y = b.Matrix(pointer);
  const Value peak = math::MaskedPeak(FastRowMax(score));
  const Value weight = b.Stash(y, math::SoftmaxWeight(score - peak));
  b.Store(y, weight * math::Reciprocal(RowSum(weight)));
}

Value ScaledInput(Builder& b) {
  return b.Load(b.Matrix(b.Pointer(0))) * b.FloatArgument();
}

// One row of (x, y, n, rows, past, scale), with `past` widened to 64 bits.
void EmitCausalRow(Assembler& a) {
  const Xbyak::Reg64 y = Frame::ArgumentRegister(1);
  const Xbyak::Reg64 n = Frame::ArgumentRegister(2);
  const Xbyak::Reg64 seen = Frame::ArgumentRegister(3);
  a.xor_(seen, seen);
  a.lea(Frame::Scratch(), a.ptr[Frame::ArgumentRegister(4) + 1]);
  a.cmp(Frame::Scratch(), seen);
  a.cmovg(seen, Frame::Scratch());
  a.cmp(seen, n);
  a.cmovg(seen, n);
  const auto softmax = [](Builder& b) {
    b.Columns(b.Int(3));
    StoreSoftmax(b, b.Pointer(1), ScaledInput(b));
  };
  const auto zeros = [](Builder& b) {
    b.Columns(b.Int(2));
    b.Store(b.Row(b.Pointer(1)), b.Constant(0));
  };
  RunInTurn(
      a, 4, [&] { Define(a, softmax); },
      [&] {
        a.lea(y, a.ptr[y + seen * a.element_bytes()]);
        a.sub(n, seen);
        Define(a, zeros);
      });
}

}  // namespace

void EmitRoPE(Assembler& a, const Key& key) {
  Define(a, [&](Builder& b) {
    const auto [x, y, cos, sin] = Rotation(b, key.width, /*interleaved=*/false);
    const Value first = b.Load(x);
    const Value second = b.Load(x, key.width / 2);
    b.Store(y, math::Rotate(first, Xor(second, -0.0), cos, sin));
    b.Store(y, math::Rotate(second, first, cos, sin), key.width / 2);
  });
}

void EmitRoPEInterleaved(Assembler& a, const Key& key) {
  Define(a, [&](Builder& b) {
    const auto [x, y, cos, sin] = Rotation(b, key.width, /*interleaved=*/true);
    b.Store(y, math::Rotate(b.Load(x), TurnPairs(b.Load(x)), cos, sin));
  });
}

// (x, mask, y, n, rows, mask_rows, scale)
void EmitMaskedSoftmax(Assembler& a, const Key& key) {
  const auto unmasked = [&](Builder& b) {
    b.Rows(b.Int(4)).Columns(Width(b, key, 3));
    StoreSoftmax(b, b.Pointer(2), ScaledInput(b));
  };
  const auto masked = [&](Builder& b, bool has_one_row) {
    const Integer n = Width(b, key, 3);
    if (has_one_row) {
      b.Rows(b.Int(4)).Columns(n);
    } else {
      b.Batches(b.CeilQuotient(b.Int(4), b.Int(5))).Rows(b.Int(5)).Columns(n);
    }
    const Value mask = b.Load({b.Pointer(1), has_one_row ? 0 : n, true});
    const Value x = b.Load(b.Matrix(b.Pointer(0)));
    StoreSoftmax(b, b.Pointer(2), Fma(x, b.FloatArgument(), mask));
  };
  BranchOnPointer(a, 1, [&](bool no_mask) {
    if (no_mask) return Define(a, unmasked);
    BranchOnInt(a, 5, 1, [&](bool has_one_row) {
      Define(a, [&](Builder& b) { masked(b, has_one_row); });
    });
  });
}

// (x, y, n, rows, past, scale)
void EmitCausalSoftmax(Assembler& a, const Key& key) {
  if (key.width != Key::kAnyWidth && key.width <= kWidestMaskedCausal) {
    return Define(a, [&](Builder& b) {
      b.Rows(b.Int(3)).Columns(key.width);
      const Value last = b.RowIndex() + b.Convert(b.Int(4));
      StoreSoftmax(b, b.Pointer(1),
                   IfLessOrEqual(b.ColumnIndex(), last, ScaledInput(b),
                                 -math::kInfinity));
    });
  }
  const Xbyak::Reg64 n = Frame::ArgumentRegister(2);
  const Xbyak::Reg64 past = Frame::ArgumentRegister(4);
  a.movsxd(n, n.cvt32());
  a.movsxd(past, past.cvt32());
  RunRepeatedly(
      a, 3, [&] { EmitCausalRow(a); },
      [&] {
        for (const int i : {0, 1}) {
          const Xbyak::Reg64 row = Frame::ArgumentRegister(i);
          a.lea(row, a.ptr[row + n * a.element_bytes()]);
        }
        a.inc(past);
      });
}

}  // namespace jitkern::gen
