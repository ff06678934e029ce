// Pools: sums down the columns of a matrix.
#ifndef JITKERN_GEN_KERNELS_POOL_H_
#define JITKERN_GEN_KERNELS_POOL_H_

#include "gen/kernels/emitter.h"
#include "gen/x86/entry.h"
#include "jit/math/statistics.h"

namespace jitkern::gen {
namespace {

Value Pool(SeqPoolType type, Value x) {
  Builder& b = x.builder().WalkDownColumns();
  const Value sum = b.Reduce(ir::Op::kSumOf, x);
  if (type == kSum) return sum;
  return sum * math::PoolFactor(type, b.Convert(b.program().rows));
}

// Records `define` with the rows set to `height`: once for a sum that is short
// enough to need no blocks, and once for any.
template <class Attr, class Height>
void DefinePool(AnyEmitter e, Struct<Attr> attr, Height Attr::*height,
                const std::function<void(Builder&)>& define) {
  BranchOnField(e.a, attr, OffsetOf(height), sizeof(Height), math::kLongestSum,
                [&](bool is_long) {
                  e.Define([&](Builder& b) {
                    b.Rows(b.Field(attr, height),
                           is_long ? INT64_MAX : math::kLongestSum);
                    define(b.Columns(e.key.width));
                  });
                });
}

void Emit(Emitter<kSeqPool> e, Array x, Array y, Struct<seq_pool_attr_t> attr) {
  DefinePool(e, attr, &seq_pool_attr_t::h, [&](Builder& b) {
    const Value pooled = Pool(e.key.pool, b.Load(b.Matrix(x)));
    b.Store(b.Row(y), pooled);
  });
}

// Each column of idx is a batch.
void Emit(Emitter<kEmbSeqPool> e, Array table, Array idx, Array out,
          Struct<emb_seq_pool_attr_t> attr) {
  using Attr = emb_seq_pool_attr_t;
  const auto pool = [&](Builder& b) {
    const Integer slots = b.Field(attr, &Attr::index_width);
    b.Batches(slots);
    Stream indices = b.Column(idx);
    indices.row_stride = slots;
    indices.batch_stride = 1;
    const Value pooled =
        Pool(e.key.pool, b.Load(b.PickedRows(b.Row(table), indices)));
    Stream results = b.Row(out);
    results.batch_stride = e.key.width;
    b.Store(results, pooled);
  };
  GuardIndices(e.a,
               {.kernel = kEmbSeqPool,
                .indices = idx,
                .attr = attr,
                .height_field = OffsetOf(&Attr::table_height),
                .count_field = OffsetOf(&Attr::index_height),
                .count_factor_field = OffsetOf(&Attr::index_width)},
               [&] { DefinePool(e, attr, &Attr::index_height, pool); });
}

}  // namespace
}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_POOL_H_
