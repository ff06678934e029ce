// Matrix products, in float and quantized, and attention.
#include <algorithm>
#include <cmath>

#include "heads.h"
#include "operators.h"

namespace jitkern::onnx {
namespace {

Values MatMul(Source& x, const char*) { return {Op("matmul", x.All())}; }

Values Gemm(Source& x, const char*) {
  const auto scaled = [](Value value, double factor) {
    return factor == 1 ? value : value * factor;
  };
  // The host takes a vector as a row.
  const Value rows = x[0].rank() == 1 ? Along("unsqueeze", x[0], {0}) : x[0];
  Require(rows.rank() == 2 && x[1].rank() == 2,
          "its operands are not matrices");
  const Value a = x.Int("transA", 0) != 0 ? Op("transpose", {rows}) : rows;
  const Value y = scaled(
      Op("matmul", {a, x[1]}, {{"transpose_b", x.Int("transB", 0) != 0}}),
      x.Float("alpha", 1));
  const double beta = x.Float("beta", 1);
  return {x.Has(2) && beta != 0 ? y + scaled(x[2], beta) : y};
}

Values MatMulInteger(Source& x, const char*) {
  const auto zero_points = [&](size_t input) {
    return x.Has(input + 2) ? x[input + 2] : x.Scalar(0, x[input].dtype());
  };
  return {Op("matmul_integer", {x[0], x[1], zero_points(0), zero_points(1)})};
}

Values MatMulNBits(Source& x, const char*) {
  const int64_t bits = x.Int("bits", 4);
  Require(bits == 4 || bits == 8, "its codes have neither 4 nor 8 bits");
  Require(!x.Has(4), "it has group indices");
  Require(x.Int("weight_prepacked", 0) == 0, "it is packed for another device");
  const bool allows_int8 = x.Int("accuracy_level", 0) == 4;
  const GemmDesc desc = {
      .n = x.Int("N", 0),
      .k = x.Int("K", 0),
      .format = bits == 4 ? WeightFormat::kGroups4 : WeightFormat::kGroups8,
      .compute = allows_int8 ? Compute::kI8 : Compute::kF32,
      .group_size = x.Int("block_size", 0),
      .zero_points = x.Has(3)};
  Require(!x.Has(3) || x.InitializerOf(3).type().dtype == DType::kU8,
          "its zero points are not packed integers");
  const Value b =
      x.Weights({1, 2, 3}, Text({desc.n, desc.k, bits, desc.group_size}), [&] {
        return jitkern::Gemm(desc).PackGroups(
            x.Data(1), x.Data(2), x.Has(3) ? x.Data(3) : ConstTensor());
      });
  const Value y =
      Op("matmul", {x[0], b},
         {{"transpose_b", true}, {"compute", allows_int8 ? "i8" : "f32"}});
  return {x.Has(5) ? y + x[5] : y};
}

Values DynamicQuantizeLinear(Source& x, const char*) {
  const auto extreme = [&](const char* reduction, const char* bound) {
    return Op(bound, {Op(reduction, {x[0]}, {{"keepdims", false}}), 0});
  };
  const Value low = extreme("reduce_min", "min");
  const Value high = extreme("reduce_max", "max");
  const Value scale = Where(low < high, (high - low) / 255, 1);
  const Value zero = Op("round", {Op("clip", {0 - low / scale, 0, 255})});
  return {Cast(Op("round", {x[0] / scale}) + zero, DType::kU8), scale,
          Cast(zero, DType::kU8)};
}

// Before opset 25, the host lets a lone query after a cache see all the new
// keys.
bool IsCausal(Source& x, Value q) {
  if (x.Int("is_causal", 0) == 0) return false;
  const int64_t queries = q.shape()[2];
  if (x.version() >= 25 || !x.Has(4) || queries > 1 || queries == 0)
    return true;
  if (queries == 1) return x[1].shape()[x[1].rank() - 2] != 1 && IsEmpty(x[4]);
  AssumeEqual(SizeOf(q, 2), SizeOf(x[1], -2));
  return true;
}

Values Attention(Source& x, const char*) {
  x.Ignore("qk_matmul_output_mode");
  x.Ignore("softmax_precision");
  Require(!x.Has(6), "it has a count of keys for each sequence");
  const Value q = Heads(x[0], x.Int("q_num_heads", 0));
  const int64_t kv_heads = x.Int("kv_num_heads", 0);
  const auto with_past = [&](size_t now, size_t past) {
    const Value heads = Heads(x[now], kv_heads);
    return x.Has(past) ? Op("concat", {x[past], heads}, {{"axis", 2}}) : heads;
  };
  Values operands = {q, with_past(1, 4), with_past(2, 5)};
  const Value hidden = x.Scalar(-INFINITY, DType::kF32);
  std::optional<Value> mask;
  if (x.Has(3)) {
    // Since opset 24 a short mask is padded, and not stretched.
    Require(x.version() < 24 || x[3].shape()[x[3].rank() - 1] != 1 ||
                operands[1].shape()[2] == 1,
            "its mask is short");
    mask = x[3].dtype() == DType::kBool ? Where(x[3], 0, hidden)
                                        : Cast(x[3], DType::kF32);
  }
  // ONNX aligns the first query with the first new key.
  const int64_t behind = x.Int("left_window_size", -1);
  const int64_t right = x.Int("right_window_size", -1);
  const int64_t ahead = IsCausal(x, q) ? 0 : right;
  if (behind >= 0 || ahead >= 0) {
    const auto places = [](Value first, Value count) {
      return Cast(Op("range", {first, count + first}), DType::kF32);
    };
    const Value queries = places(x.Has(4) ? SizeOf(x[4], 2) : 0, SizeOf(q, 2));
    const Value lead =
        places(0, SizeOf(operands[1], 2)) - Along("unsqueeze", queries, {1});
    if (ahead >= 0) mask = Where(ahead < lead, hidden, mask.value_or(0));
    if (behind >= 0) mask = Where(lead < -behind, hidden, mask.value_or(0));
  }
  if (mask) operands.push_back(*mask);
  std::vector<Attribute> attributes = {{"softcap", x.Float("softcap", 0)},
                                       {"hides", false}};
  if (x.HasAttribute("scale"))
    attributes.emplace_back("scale", x.Float("scale", 1));
  return {WithRankOf(x[0], Op("attention", operands, attributes)), operands[1],
          operands[2]};
}

constexpr OperatorEntry kProductEntries[] = {
    {"Attention", Attention, "", true},
    {"Gemm", Gemm, "", true},
    {"MatMul", MatMul, "", true},
    {"MatMulInteger", MatMulInteger, "", true},
    {"com.microsoft.MatMulNBits", MatMulNBits, "", true},
    {"DynamicQuantizeLinear", DynamicQuantizeLinear},
};

}  // namespace

std::span<const OperatorEntry> ProductEntries() { return kProductEntries; }

}  // namespace jitkern::onnx
