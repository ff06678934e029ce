// Rotary positions, and attention over a cache.
#include <algorithm>
#include <cmath>

#include "heads.h"
#include "operators.h"

namespace jitkern::onnx {
namespace {

Value Part(Value x, int64_t axis, int64_t start, int64_t stop) {
  return Op("slice", {x}, {{"axis", axis}, {"start", start}, {"stop", stop}});
}

// The kernel shares angles among the heads of a token, which are neighbours.
Value TurnByTokens(Value heads, Value cos, Value sin) {
  const auto for_each_sequence = [&](Value angles) {
    return Op("expand", {angles, Op("[]", {SizeOf(heads, 0), 1, 1})});
  };
  const Value turned =
      Op("rope_interleaved", {Along("transpose", heads, {0, 2, 1, 3}),
                              for_each_sequence(cos), for_each_sequence(sin)});
  return Along("transpose", turned, {0, 2, 1, 3});
}

// Where they lie apart, each is a token of its own. The angles of a lone
// sequence repeat by themselves.
Value TurnByHeads(Value heads, Value cos, Value sin) {
  const auto for_each_head = [&](Value angles) {
    if (angles.shape()[0] == 1) return Along("squeeze", angles, {0});
    return Op("expand", {Along("unsqueeze", angles, {1}),
                         Op("[]", {SizeOf(heads, 0), SizeOf(heads, 1), 1, 1})});
  };
  const Value turned = Op(
      "rope_interleaved",
      {Along("unsqueeze", heads, {3}), for_each_head(cos), for_each_head(sin)});
  return Along("squeeze", turned, {3});
}

struct Rotation {
  // Of [batch, heads, tokens, size].
  Value Apply(Value heads) const {
    Require(size > 0 && size % 2 == 0 && size <= heads.shape()[3],
            "its heads have no fixed, even size");
    Require(heads.dtype() != DType::kF64, "it is in double");
    const auto angles = [this](Value all) {
      return Cast(Part(all, -1, 0, size / 2), DType::kF32);
    };
    const auto elements = [&](int64_t start, int64_t stop) {
      return Cast(Part(heads, -1, start, stop), DType::kF32);
    };
    Values parts;
    if (is_interleaved) {
      const auto turn = has_tokens_outside ? TurnByTokens : TurnByHeads;
      parts = {turn(elements(0, size), angles(cos), angles(sin))};
    } else {
      const Value a = elements(0, size / 2);
      const Value b = elements(size / 2, size);
      const Value c = Along("unsqueeze", angles(cos), {1});
      const Value s = Along("unsqueeze", angles(sin), {1});
      parts = {a * c - b * s, b * c + a * s};
    }
    for (Value& part : parts) part = Retyped(part, heads.dtype());
    if (size != heads.shape()[3])
      parts.push_back(Part(heads, -1, size, INT32_MAX));
    return Op("concat", parts);
  }

  Value cos;  // both are [batch, tokens, size / 2 or more]
  Value sin;
  int64_t size;  // the leading elements of a head that turn
  bool is_interleaved;
  bool has_tokens_outside;  // of the heads, in memory
};

Values RotaryEmbedding(Source& x, const char*) {
  const Value heads = Heads(x[0], x.Int("num_heads", 0));
  const int64_t given = x.Int("rotary_embedding_dim", 0);
  const auto angles = [&](size_t input) {
    return x.Has(3) ? Op("gather", {x[input], x[3]}) : x[input];
  };
  const Rotation rotation = {angles(1), angles(2),
                             given != 0 ? given : heads.shape()[3],
                             x.Int("interleaved", 0) != 0, x[0].rank() == 3};
  return {WithRankOf(x[0], rotation.Apply(heads))};
}

// As [batch, tokens], from each sequence's first.
Value Positions(Value starts, Value tokens) {
  return Reshape(Cast(starts, DType::kI64), {-1, 1}) + Op("range", {0, tokens});
}

// A table's rows. The host counts no position from the end.
Value AtPositions(Value table, Value positions) {
  Require(table.rank() == 2 && table.shape()[1] > 0,
          "its angles are no matrix of a fixed width");
  return Op("gather",
            {table, Where(positions < 0, SizeOf(table, 0), positions)});
}

Values MicrosoftRotaryEmbedding(Source& x, const char*) {
  Require(x.Int("is_packed_batching", 0) == 0, "its sequences are packed");
  Require(x.Float("scale", 1) == 1, "it has a scale");
  const int64_t given = x.Int("rotary_embedding_dim", 0);
  const int64_t count = x.Int("num_heads", 0);
  const int64_t width = x[0].rank() >= 3 ? x[0].shape()[x[0].rank() - 1] : 0;
  Require(x[2].rank() == 2 && x[2].shape()[1] > 0 && width > 0,
          "its heads have no fixed size");
  const int64_t size = 2 * x[2].shape()[1];
  Require(given == 0 ? width % size == 0 : given == size && count > 0,
          "its angles do not fit its heads");
  const Value heads = Heads(x[0], given == 0 ? width / size : count);
  Require((given != 0 || heads.shape()[3] == size) &&
              (count == 0 || count == heads.shape()[1]),
          "its attributes do not fit its heads");
  Value positions = x[1];
  if (positions.rank() == 2) {
    AssumeEqual(SizeOf(positions, 0), SizeOf(heads, 0));
    AssumeEqual(SizeOf(positions, 1), SizeOf(heads, 2));
  } else {
    positions = Positions(Reshape(positions, {}), SizeOf(heads, 2));
  }
  const Rotation rotation = {AtPositions(x[2], positions),
                             AtPositions(x[3], positions), size,
                             x.Int("interleaved", 0) != 0, x[0].rank() == 3};
  return {WithRankOf(x[0], rotation.Apply(heads))};
}

enum GroupQueryInput : size_t {
  kQuery,
  kKey,
  kValue,
  kPastKey,
  kPastValue,
  kLastPositions,
  kTotalLength,
  kCos,
  kSin,
  kFirstUnknownInput,
};

Values GroupQueryAttention(Source& x, const char*) {
  for (size_t input = kFirstUnknownInput; input < x.count(); ++input)
    Require(!x.Has(input), "it has positions, a bias, sinks, scales or norms");
  Require(x.Int("smooth_softmax", 0) != 1 && x.Int("qk_output", 0) == 0 &&
              x.Int("causal", 1) == 1 && x.Int("sliding_window_cache", 0) == 0,
          "it is no plain causal attention");
  Require(x.String("k_quant_type", "NONE") == "NONE" &&
              x.String("v_quant_type", "NONE") == "NONE" &&
              x.Int("kv_cache_bit_width", 0) == 0,
          "its cache is quantized");
  for (const char* name :
       {"q_norm_epsilon", "k_norm_epsilon", "qk_norm_epsilon"})
    x.Ignore(name);
  const int64_t window = x.Int("local_window_size", -1);
  Require(window > 0 || window == -1, "its window is empty");
  const int64_t heads = x.Int("num_heads", 0);
  const int64_t kv_heads = x.Int("kv_num_heads", 0);
  Require(x[kQuery].rank() == 3 && x.Has(kKey) == x.Has(kValue) &&
              x.Has(kPastKey) == x.Has(kPastValue),
          "its inputs are incomplete");

  const Value batch = SizeOf(x[kQuery], 0);
  const Value tokens = SizeOf(x[kQuery], 1);
  const Value total = x.Size(kTotalLength);
  const Value lengths =
      Cast(Reshape(x[kLastPositions], {batch}), DType::kI64) + 1;
  // The sequences of a first prompt have no past, and may end in padding.
  const Value starts = Where(tokens < total, lengths - tokens, 0);

  std::optional<Rotation> rotation;
  const bool is_interleaved = x.Int("rotary_interleaved", 0) == 1;
  if (x.Int("do_rotary", 0) == 1) {
    const Value positions = Positions(starts, tokens);
    rotation = {AtPositions(x[kCos], positions),
                AtPositions(x[kSin], positions), 2 * x[kCos].shape()[1],
                is_interleaved, /*has_tokens_outside=*/true};
  }
  const auto rotated = [&](Value own) {
    return rotation ? rotation->Apply(own) : own;
  };
  Values operands;
  if (x.Has(kKey)) {
    operands = {rotated(Heads(x[kQuery], heads)),
                rotated(Heads(x[kKey], kv_heads)), Heads(x[kValue], kv_heads)};
  } else {
    const int64_t turning = heads + kv_heads;
    const Value all = Heads(x[kQuery], turning + kv_heads);
    const Value turned = rotated(Part(all, 1, 0, turning));
    operands = {Part(turned, 1, 0, heads), Part(turned, 1, heads, turning),
                Part(all, 1, turning, INT32_MAX)};
  }
  for (const size_t past : {kPastKey, kPastValue}) {
    operands.push_back(x.Has(past)
                           ? x[past]
                           : Part(operands[past - kPastKey + kKey], 2, 0, 0));
  }
  const Value length = Op("max", {total, SizeOf(operands[kPastKey], 2)});
  const Value is_real =
      Op("range", {0, length}) < Reshape(lengths, {0, 1, 1, 1});
  operands.insert(operands.end(),
                  {starts, Cast(is_real, DType::kBool), length});

  std::vector<Attribute> attributes = {{"window", std::max<int64_t>(window, 0)},
                                       {"softcap", x.Float("softcap", 0)}};
  if (const double scale = x.Float("scale", 0); scale != 0)
    attributes.emplace_back("scale", scale);
  Values results = Ops("cached_attention", operands, attributes);
  results[0] = WithRankOf(x[kQuery], results[0]);
  return results;
}

constexpr OperatorEntry kDecoderEntries[] = {
    {"RotaryEmbedding", RotaryEmbedding},
    {"com.microsoft.RotaryEmbedding", MicrosoftRotaryEmbedding},
    {"com.microsoft.GroupQueryAttention", GroupQueryAttention, "", true},
};

}  // namespace

std::span<const OperatorEntry> DecoderEntries() { return kDecoderEntries; }

}  // namespace jitkern::onnx
