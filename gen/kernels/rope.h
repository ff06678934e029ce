// Rotary position embeddings.
#ifndef JITKERN_GEN_KERNELS_ROPE_H_
#define JITKERN_GEN_KERNELS_ROPE_H_

#include "gen/kernels/emitter.h"
#include "jit/math/attention.h"

namespace jitkern::gen {
namespace {

// Each row is a batch, whose heads are the program's rows.
template <KernelType kType>
requires(kType == kRoPE ||
         kType == kRoPEInterleaved) void Emit(Emitter<kType> e, Array x,
                                              Array cos, Array sin, Array y,
                                              Int rows, Int heads, Int /*n*/) {
  constexpr bool kInterleaved = kType == kRoPEInterleaved;
  const int64_t n = e.key.width;
  e.Define([&](Builder& b) {
    b.Batches(b.Read(rows)).Rows(b.Read(heads));
    b.Columns(kInterleaved ? n : n / 2);
    // Doubling the angles takes shuffles, which all heads can share.
    if (kInterleaved) b.WalkDownColumns();
    const auto by_head = [&](Array array) -> Stream {
      return {b.Read(array), n, 1, b.Product(b.Read(heads), n)};
    };
    const auto angles = [&](Array array) {
      Stream stream = b.Row(array);
      stream.batch_stride = n / 2;
      stream.repeat = kInterleaved ? 2 : 1;
      return b.Load(stream);
    };
    const Stream from = by_head(x);
    const Stream to = by_head(y);
    const Value c = angles(cos);
    const Value s = angles(sin);
    const Value first = b.Load(from);
    if (kInterleaved) {
      return b.Store(to, math::Rotate(first, TurnPairs(first), c, s));
    }
    const Value second = b.Load(from, n / 2);
    b.Store(to, math::Rotate(first, Xor(second, -0.0), c, s));
    b.Store(to, math::Rotate(second, first, c, s), n / 2);
  });
}

}  // namespace
}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_ROPE_H_
