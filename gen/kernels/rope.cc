// Rotary position embeddings.
#include "gen/kernels/kernels.h"
#include "jit/math/attention.h"

namespace jitkern::gen {
namespace {

// (x, cos, sin, y, rows, heads, n), as batches of heads.
struct Rotation {
  Rotation(Builder& b, int64_t n, bool interleaved) {
    b.Batches(b.Int(4)).Rows(b.Int(5)).Columns(interleaved ? n : n / 2);
    // Doubling the angles takes shuffles, which all heads can share.
    if (interleaved) b.WalkDownColumns();
    const auto heads = [&](int i) -> Stream {
      return {b.Pointer(i), n, true, b.Product(b.Int(5), n)};
    };
    const auto angles = [&](int i) {
      return b.Load({.base = b.Pointer(i),
                     .column_stride = 1,
                     .batch_stride = n / 2,
                     .repeat = interleaved ? 2 : 1});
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

}  // namespace jitkern::gen
