#include "gen/attention/kernels.h"

#include "gen/attention/products.h"
#include "gen/formulas/rope.h"
#include "gen/generate.h"
#include "gen/ir/builder.h"
#include "gen/loops/skeletons.h"
#include "jit/math/online_softmax.h"

namespace jitkern::gen {
namespace {

using attention::kBlockKeys;

// A field of the struct that is the function's only argument.
Integer FieldAt(Builder& b, size_t offset) {
  return b.Field(b.Read(kOnlyArgument<const attention::Block*>), offset);
}

#define JITKERN_FIELD(name) FieldAt(b, offsetof(attention::Step, name))

void EmitWeigh(Assembler& a, bool wide, int rows) {
  Builder b(a.target().isa, Precision::kFloat);
  if (wide) {
    b.Rows(JITKERN_FIELD(keys), kBlockKeys).Columns(rows).WalkDownColumns();
  } else {
    b.Rows(rows).Columns(JITKERN_FIELD(keys), 1, kBlockKeys);
  }
  const auto by_row = [wide](Integer base) {
    return wide ? Stream{base, 0, 1} : Stream{base, 1, 0};
  };
  const Stream scores = {JITKERN_FIELD(scores), wide ? rows : kBlockKeys, 1};
  const Stream peaks = by_row(JITKERN_FIELD(peak));
  const Stream totals = by_row(JITKERN_FIELD(total));

  const Value score = b.Load(scores);
  const Value earlier = b.Load(peaks);
  const Value peak = Max(earlier, b.Reduce(ir::Op::kFastMaxOf, score));
  // The stash writes the weights in the pass that sums them. A store would take
  // a pass of its own.
  const Value weight = b.Stash(scores, math::WeightUnder(peak, score));
  const Value rescale = math::WeightUnder(peak, earlier);
  b.Store(totals,
          Fma(b.Load(totals), rescale, b.Reduce(ir::Op::kSumOf, weight)));
  b.Store(by_row(JITKERN_FIELD(rescale)), rescale);
  b.Store(peaks, peak);
  EmitProgram(a, b.program());
}

#undef JITKERN_FIELD

size_t StartKernel(Assembler& a) {
  a.AlignCode(32);
  const size_t entry = a.getSize();
  a.endbr64();
  return entry;
}

TileEntries EmitTile(Assembler& a, const attention::Shape& shape, bool wide,
                     int rows) {
  TileEntries entries = {};
  entries.score = StartKernel(a);
  EmitScore(a, shape, wide, rows);
  entries.weigh = StartKernel(a);
  EmitWeigh(a, wide, rows);
  entries.accumulate = StartKernel(a);
  EmitAccumulate(a, shape, wide, rows);
  return entries;
}

// Each token is a batch, whose heads are the program's rows.
template <class Args>
void SetTokensAndHeads(Builder& b) {
  b.Batches(FieldAt(b, offsetof(Args, tokens)));
  b.Rows(FieldAt(b, offsetof(Args, heads)));
}

Stream Heads(Builder& b, size_t data, size_t strides, DType type) {
  return {.base = FieldAt(b, data),
          .row_stride = FieldAt(b, strides + offsetof(HeadStrides, head)),
          .column_stride = 1,
          .batch_stride = FieldAt(b, strides + offsetof(HeadStrides, token)),
          .type = type};
}

#define JITKERN_HEADS(Args, name, type) \
  Heads(b, offsetof(Args, name), offsetof(Args, name##_strides), type)

}  // namespace

MachineCode GenerateAttention(const Target& target,
                              const attention::Shape& shape,
                              AttentionEntries& entries) {
  Assembler a(target, Precision::kFloat);
  for (int rows = 0; TileEntries & tile : entries.wide) {
    tile = EmitTile(a, shape, /*wide=*/true, rows += shape.lanes);
  }
  for (int rows = 0; TileEntries & tile : entries.thin) {
    tile = EmitTile(a, shape, /*wide=*/false, ++rows);
  }
  return a.Finish();
}

MachineCode GenerateRope(const Target& target, const RopeDesc& desc) {
  Builder b(target.isa, Precision::kFloat);
  SetTokensAndHeads<RopeArgs>(b);
  RecordRope(b, {.size = desc.rotary_size,
                 .interleaved = desc.interleaved,
                 .x = JITKERN_HEADS(RopeArgs, x, DType::kF32),
                 .y = JITKERN_HEADS(RopeArgs, y, desc.out),
                 .cos = FieldAt(b, offsetof(RopeArgs, cos)),
                 .sin = FieldAt(b, offsetof(RopeArgs, sin)),
                 .angle_stride = FieldAt(b, offsetof(RopeArgs, angle_stride))});
  return Generate(b.program(), target);
}

MachineCode GenerateConverter(const Target& target, DType from, DType to) {
  const bool has_double = from == DType::kF64 || to == DType::kF64;
  Builder b(target.isa, has_double ? Precision::kDouble : Precision::kFloat);
  SetTokensAndHeads<ConvertArgs>(b);
  b.Columns(FieldAt(b, offsetof(ConvertArgs, size)));
  const Value x = b.Load(JITKERN_HEADS(ConvertArgs, x, from));
  b.Store(JITKERN_HEADS(ConvertArgs, y, to), x);
  return Generate(b.program(), target);
}

#undef JITKERN_HEADS

}  // namespace jitkern::gen
