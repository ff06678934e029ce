// Rotary position embeddings.
#ifndef JITKERN_GEN_KERNELS_ROPE_H_
#define JITKERN_GEN_KERNELS_ROPE_H_

#include "gen/formulas/rope.h"
#include "gen/kernels/emitter.h"

namespace jitkern::gen {
namespace {

// Each row is a batch, whose heads are the program's rows.
template <KernelType kType>
requires(kType == kRoPE ||
         kType == kRoPEInterleaved) void Emit(Emitter<kType> e, Array x,
                                              Array cos, Array sin, Array y,
                                              Int rows, Int heads, Int /*n*/) {
  const int64_t n = e.key.width;
  e.Define([&](Builder& b) {
    b.Batches(b.Read(rows)).Rows(b.Read(heads));
    const auto by_head = [&](Array array) -> Stream {
      return {b.Read(array), n, 1, b.Product(b.Read(heads), n)};
    };
    RecordRope(b, {n, kType == kRoPEInterleaved, by_head(x), by_head(y),
                   b.Read(cos), b.Read(sin), n / 2});
  });
}

}  // namespace
}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_ROPE_H_
