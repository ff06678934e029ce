// Pools: sums down the columns of a matrix.
#include <cstddef>

#include "gen/kernels/kernels.h"
#include "gen/x86/entry.h"
#include "jit/math/statistics.h"

namespace jitkern::gen {
namespace {

Value Pool(SeqPoolType type, Value x) {
  Builder& b = x.builder();
  const Value sum = ColumnSum(x);
  if (type == kSum) return sum;
  return sum * math::PoolFactor(type, b.Convert(b.program().rows));
}

}  // namespace

// (x, y, attr)
void EmitSeqPool(Assembler& a, const Key& key) {
  Define(a, [&](Builder& b) {
    b.Rows(b.IntField(b.Pointer(2), offsetof(seq_pool_attr_t, h)));
    b.Columns(key.width);
    b.Store(b.Row(b.Pointer(1)),
            Pool(key.pool, b.Load(b.Matrix(b.Pointer(0)))));
  });
}

// (table, idx, out, attr); each column of idx is a batch.
void EmitEmbSeqPool(Assembler& a, const Key& key) {
  constexpr size_t kHeight = offsetof(emb_seq_pool_attr_t, index_height);
  constexpr size_t kWidth = offsetof(emb_seq_pool_attr_t, index_width);
  const auto pool = [&](Builder& b) {
    const Integer slots = b.Field(b.Pointer(3), kWidth);
    b.Batches(slots).Rows(b.Field(b.Pointer(3), kHeight)).Columns(key.width);
    const Stream indices = {
        .base = b.Pointer(1), .row_stride = slots, .batch_stride = 1};
    b.Store(
        {.base = b.Pointer(2), .column_stride = 1, .batch_stride = key.width},
        Pool(key.pool, b.Load(b.PickedRows(b.Pointer(0), indices))));
  };
  GuardIndices(a,
               {.kernel = kEmbSeqPool,
                .indices_argument = 1,
                .attr_argument = 3,
                .height_field = offsetof(emb_seq_pool_attr_t, table_height),
                .count_field = kHeight,
                .count_factor_field = kWidth},
               [&] { Define(a, pool); });
}

}  // namespace jitkern::gen
