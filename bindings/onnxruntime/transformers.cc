// The operators that ONNX Runtime's optimizer of transformers writes.
#include <cfloat>
#include <optional>

#include "heads.h"
#include "operators.h"

namespace jitkern::onnx {
namespace {

Value Some(Value x, int64_t axis, int64_t start, int64_t count) {
  return Op("slice", {x, axis, start, start + count});
}

Value Places(Value count) { return Op("range", {0, count}); }

// Microsoft's kinds of attention differ in how they come by these.
struct Operands {
  // [batch, heads, tokens, size]. The keys and values include the past ones.
  Value q;
  Value k;
  Value v;
  Value past;  // the number of those
  size_t mask_input;
  std::optional<size_t> bias_input;
};

// Whether each key is seen, as [batch, 1, queries or 1, keys].
Value Visible(Value mask, const Operands& operands) {
  const Value batch = SizeOf(operands.q, 0);
  const Value keys = SizeOf(operands.k, 2);
  Require(mask.rank() >= 1 && mask.rank() <= 3, "its mask has four axes");
  if (mask.rank() > 1) {
    AssumeEqual(SizeOf(mask, 0), batch);
    AssumeEqual(SizeOf(mask, -1), keys);
    if (mask.rank() == 3) return 0 < Along("unsqueeze", mask, {1});
    return 0 < Along("unsqueeze", mask, {1, 2});
  }
  // Where each sequence ends, and then perhaps where each starts.
  const int64_t fixed = operands.q.shape()[0];
  const bool has_starts = fixed > 0 && mask.shape()[0] == 2 * fixed;
  // A third form has offsets after the ends, which the host does not read.
  if (fixed > 0 && mask.shape()[0] == 3 * fixed + 2)
    mask = Some(mask, 0, 0, fixed);
  if (!has_starts) AssumeEqual(SizeOf(mask, 0), batch);
  const Value bounds = Along("unsqueeze", mask, {1, 2, 3});
  const Value places = Cast(Places(keys), mask.dtype());
  if (!has_starts) return places < bounds;
  return (places < Some(bounds, 0, 0, fixed)) *
         Op("greater_equal", {places, Some(bounds, 0, fixed, fixed)});
}

// As [queries, keys]. The last query sees all keys, however many they are.
Value IsInFuture(const Operands& operands) {
  const Value queries = SizeOf(operands.q, 2);
  const Value keys = SizeOf(operands.k, 2);
  const Value query = Along("unsqueeze", Places(queries), {1});
  const Value last_seen =
      Where(query < queries - 1, query + operands.past, keys);
  return Cast(last_seen, DType::kF32) < Cast(Places(keys), DType::kF32);
}

// Whether there is a new key for each query.
bool IsSelfAttention(const Operands& operands) {
  const Value keys = SizeOf(operands.k, 2) - operands.past;
  const int64_t queries = operands.q.shape()[2];
  if (queries != Places(keys).shape()[0]) return false;
  AssumeEqual(SizeOf(operands.q, 2), keys);
  return true;
}

// The host adds a fill to the score of a masked key, and the lowest float to
// that of a future one.
Value Attend(Source& x, const Operands& operands) {
  const double fill = x.Float("mask_filter_value", -10000);
  const bool is_unidirectional = x.Int("unidirectional", 0) == 1;
  const bool has_bias = operands.bias_input && x.Has(*operands.bias_input);
  std::optional<Value> mask;
  if (x.Has(operands.mask_input)) {
    const Value given = x[operands.mask_input];
    // The host drops a mask that has one value for all keys.
    if (given.rank() != 2 || given.shape()[1] != 1) {
      mask = Where(Visible(given, operands), x.Scalar(0, DType::kF32),
                   x.Scalar(fill, DType::kF32));
    }
  }
  // The future gets no weight, unless all other keys can be as low.
  const bool is_causal = is_unidirectional && !has_bias &&
                         (!mask || fill > -FLT_MAX / 2) &&
                         IsSelfAttention(operands);
  if (is_unidirectional && !is_causal)
    mask = Where(IsInFuture(operands), -FLT_MAX, mask.value_or(0));
  if (has_bias) {
    const Value bias = Cast(x[*operands.bias_input], DType::kF32);
    Require(bias.rank() == 4, "its bias lacks an axis");
    mask = mask ? bias + *mask : bias;
  }
  Values inputs = {operands.q, operands.k, operands.v};
  if (mask) inputs.push_back(*mask);
  std::vector<Attribute> attributes = {{"causal", is_causal}, {"hides", false}};
  if (const double scale = x.Float("scale", 0); scale != 0)
    attributes.emplace_back("scale", scale);
  return WithRankOf(x[0], Op("attention", inputs, attributes));
}

// Where the query, the key and the value of a token lie side by side.
Values AttendToProjection(Source& x, Value qkv, size_t mask_input,
                          size_t past_input, std::optional<size_t> bias_input) {
  Require(x.Int("do_rotary", 0) == 0, "it rotates its heads");
  x.Ignore("rotary_embedding_dim");
  Require(x.Int("past_present_share_buffer", 0) == 0,
          "its cache is updated in place");
  Require(qkv.rank() == 3 && qkv.shape()[2] > 0, "its input is no sequence");
  const int64_t heads = x.Int("num_heads", 0);
  std::vector<int64_t> widths = x.Ints("qkv_hidden_sizes");
  if (widths.empty()) widths.assign(3, qkv.shape()[2] / 3);
  Require(widths.size() == 3, "it lacks a hidden size");
  const Values parts =
      Ops("split", {qkv}, {{"axis", 2}, {"sizes", Text(widths)}});
  Operands operands = {Heads(parts[0], heads),
                       Heads(parts[1], heads),
                       Heads(parts[2], heads),
                       0,
                       mask_input,
                       bias_input};
  if (!x.Has(past_input) && !x.Wants(1)) return {Attend(x, operands)};
  // The cache is [2, batch, heads, tokens, size].
  Require(widths[1] == widths[2], "its keys and values differ in size");
  Value present = Along("transpose",
                        Reshape(Some(qkv, 2, widths[0], 2 * widths[1]),
                                {0, 0, 2, heads, widths[1] / heads}),
                        {2, 0, 3, 1, 4});
  if (x.Has(past_input)) {
    present = Op("concat", {x[past_input], present}, {{"axis", 3}});
    operands.k = Op("gather", {present, 0});
    operands.v = Op("gather", {present, 1});
    operands.past = SizeOf(x[past_input], 3);
  }
  return {Attend(x, operands), present};
}

Values ProjectedAttention(Source& x, const char*) {
  Require(!x.Has(6), "its cache is updated in place");
  return AttendToProjection(x, Op("matmul", {x[0], x[1]}) + x[2], 3, 4, 5);
}

Values QAttention(Source& x, const char*) {
  const auto zero_points = [&](size_t input, size_t of) {
    return x.Has(input) ? x[input] : x.Scalar(0, x[of].dtype());
  };
  const Value sums =
      Op("matmul_integer", {x[0], x[1], zero_points(6, 0), zero_points(7, 1)});
  const Value scale = Reshape(x[3], {}) * x[4];
  return AttendToProjection(x, Cast(sums, scale.dtype()) * scale + x[2], 5, 8,
                            std::nullopt);
}

Values MultiHeadAttention(Source& x, const char*) {
  Require(x.count() <= 8, "its cache is updated in place");
  Require(x[0].rank() == 3 && x[1].rank() == x[2].rank() &&
              (x[1].rank() == 3 || x[1].rank() == 4),
          "its operands are packed");
  const bool has_past = x.Has(6) || x.Has(7);
  Require(x.Wants(1) == x.Wants(2) && (x.Wants(1) || !has_past),
          "the host reads its cache only to give all of it");
  Require(x[1].rank() == 3 || !x.Wants(1), "its keys are a cache already");
  const int64_t count = x.Int("num_heads", 0);
  Values heads;
  int64_t start = 0;
  for (size_t i = 0; i < 3; ++i) {
    Value own = x[i];
    // Keys and values that have heads have their bias too.
    if (x.Has(3) && own.rank() == 3) {
      const int64_t width = own.shape()[2];
      Require(width > 0, "its heads have no fixed size");
      own = own + Some(x[3], 0, std::exchange(start, start + width), width);
    }
    own = Heads(own, count);
    heads.push_back(
        has_past && i > 0 ? Op("concat", {x[5 + i], own}, {{"axis", 2}}) : own);
  }
  const Value past = has_past ? SizeOf(x[6], 2) : 0;
  return {Attend(x, {heads[0], heads[1], heads[2], past, 4, 5}), heads[1],
          heads[2]};
}

// `read` gives the floats for some entries of the input with this number.
template <class Read>
Values Embed(Source& x, std::optional<Value> positions, Read read) {
  constexpr size_t kMask = 7;
  Require(x[0].rank() == 2, "its ids are no batch of sequences");
  const auto rows = [&](size_t table, Value ids) {
    return read(table, Op("gather", {x[table], ids}));
  };
  Value sum =
      rows(2, x[0]) + rows(3, positions.value_or(Places(SizeOf(x[0], 1))));
  if (x.Has(1)) sum = sum + rows(4, x[1]);
  const Value y = Op("layer_norm", {sum, read(5, x[5]), read(6, x[6])},
                     {{"epsilon", x.Float("epsilon", 1e-12F)}});
  const Value lengths =
      x.Has(kMask) ? Op("reduce_sum", {Op("equal", {x[kMask], 1})},
                        {{"axes", 1}, {"keepdims", false}})
                   : Op("expand", {x.Scalar(0, DType::kI32),
                                   List(y.graph(), {SizeOf(x[0], 0)})});
  return {y, lengths, sum};
}

Values EmbedLayerNormalization(Source& x, const char*) {
  x.Ignore("mask_index_type");  // the host gives the lengths whatever it says
  return Embed(x, x.Has(8) ? std::optional(x[8]) : std::nullopt,
               [](size_t, Value entries) { return entries; });
}

// The scales of the five constants follow the mask, and then their zero points.
Values QEmbedLayerNormalization(Source& x, const char*) {
  return Embed(x, std::nullopt, [&](size_t input, Value codes) {
    const auto number = [&](size_t offset) {
      return Cast(Reshape(x[input + offset], {}), DType::kF32);
    };
    return (Cast(codes, DType::kF32) - number(11)) * number(6);
  });
}

constexpr OperatorEntry kTransformerEntries[] = {
    {"com.microsoft.Attention", ProjectedAttention, "", true},
    {"com.microsoft.QAttention", QAttention, "", true},
    {"com.microsoft.MultiHeadAttention", MultiHeadAttention, "", true},
    {"com.microsoft.EmbedLayerNormalization", EmbedLayerNormalization},
    {"com.microsoft.QEmbedLayerNormalization", QEmbedLayerNormalization},
};

}  // namespace

std::span<const OperatorEntry> TransformerEntries() {
  return kTransformerEntries;
}

}  // namespace jitkern::onnx
