// Rotary position embeddings, in a program whose batches are the tokens and
// whose rows are their heads.
#ifndef JITKERN_GEN_FORMULAS_ROPE_H_
#define JITKERN_GEN_FORMULAS_ROPE_H_

#include <cstdint>

#include "gen/ir/builder.h"
#include "jit/math/attention.h"

namespace jitkern::gen {

struct RopeOperands {
  int64_t size;
  bool interleaved;
  Stream x;
  Stream y;
  Integer cos;
  Integer sin;
  Integer angle_stride;
};

// Sets the program's columns too.
inline void RecordRope(Builder& b, const RopeOperands& rope) {
  const int64_t half = rope.size / 2;
  b.Columns(rope.interleaved ? rope.size : half);
  // Doubling the angles takes shuffles, which all heads can share.
  if (rope.interleaved) b.WalkDownColumns();
  const auto angles = [&](Integer base) {
    return b.Load({.base = base,
                   .column_stride = 1,
                   .batch_stride = rope.angle_stride,
                   .repeat = rope.interleaved ? 2 : 1});
  };
  const Value c = angles(rope.cos);
  const Value s = angles(rope.sin);
  const Value first = b.Load(rope.x);
  if (rope.interleaved) {
    return b.Store(rope.y, math::Rotate(first, TurnPairs(first), c, s));
  }
  const Value second = b.Load(rope.x, half);
  b.Store(rope.y, math::Rotate(first, Xor(second, -0.0), c, s));
  b.Store(rope.y, math::Rotate(second, first, c, s), half);
}

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_FORMULAS_ROPE_H_
