#include "ops/attention/checks.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "jit/attention/cache.h"
#include "jit/base/error.h"
#include "jit/base/narrow_float.h"

namespace jitkern::internal {
namespace {

constexpr const char* kAttention = "Attention";
constexpr const char* kRope = "Rope";
constexpr const char* kConverter = "Converter";

// Generated code has offsets within a head as 32-bit displacements.
constexpr int64_t kMaxHeadSize = 1 << 16;
// Of one axis, in elements, so that the offsets of all add up in bytes.
constexpr int64_t kMaxSpan = int64_t{1} << 56;

void CheckMultiple(const char* owner, const char* field, int64_t value,
                   const char* of, int64_t factor) {
  if (value % factor != 0)
    Fail({owner, ": ", field, " = ", value, " is no multiple of ", of, factor});
}

void CheckWholeQ8Blocks(const char* field, int64_t value) {
  CheckMultiple(kAttention, field, value, "Q8_0's block of ",
                attention::kQ8Elements);
}

void CheckType(const char* owner, const char* field, DType type,
               bool takes_double = false) {
  if (IsFloating(type) && (takes_double || type != DType::kF64)) return;
  Fail({owner, ": ", field, " = ", to_string(type), " is not f32, ",
        takes_double ? "f64, " : "", "f16 or bf16"});
}

// An array of heads.
struct Operand {
  bool empty() const {
    return batch == 0 || tokens == 0 || heads == 0 || size == 0;
  }

  const char* owner;
  const char* name;
  const void* data;
  int64_t batch;
  int64_t tokens;
  int64_t heads;
  int64_t size;
};

int64_t CheckedSpan(const Operand& operand, int64_t count, int64_t stride) {
  int64_t span = 0;
  if (__builtin_mul_overflow(count, stride, &span) || span > kMaxSpan ||
      span < -kMaxSpan) {
    Fail({operand.owner, ": ", operand.name,
          " is too large to address: it has ", count, " rows that are ", stride,
          " elements apart"});
  }
  return span;
}

HeadStrides CheckedInput(const Operand& operand, const HeadStrides& given) {
  if (operand.empty()) return {0, 0, 0};
  CheckNotNull(operand.owner, operand.name, operand.data);
  // By default, `rows` times `apart`.
  const auto stride = [&](int64_t count, int64_t own, int64_t rows,
                          int64_t apart) -> int64_t {
    if (count == 1) return 0;
    if (own == HeadStrides::kDefault) own = CheckedSpan(operand, rows, apart);
    CheckedSpan(operand, count, own);
    return own;
  };
  const int64_t token = given.token != HeadStrides::kDefault
                            ? given.token
                            : CheckedSpan(operand, operand.heads, operand.size);
  return {stride(operand.tokens, token, 0, 0),
          stride(operand.heads, given.head, 1, operand.size),
          stride(operand.batch, given.batch, operand.tokens, token)};
}

// Each axis must step over all that the finer ones span.
HeadStrides CheckedOutput(const Operand& operand, const HeadStrides& given) {
  const HeadStrides strides = CheckedInput(operand, given);
  if (operand.empty()) return strides;
  std::pair<int64_t, int64_t> axes[] = {
      {std::abs(strides.head), operand.heads},
      {std::abs(strides.token), operand.tokens},
      {std::abs(strides.batch), operand.batch}};
  for (const int i : {0, 1, 0}) {
    if (axes[i] > axes[i + 1]) std::swap(axes[i], axes[i + 1]);
  }
  int64_t span = operand.size;
  for (const auto& [stride, count] : axes) {
    if (count > 1 && stride < span) {
      Fail({operand.owner, ": ", operand.name,
            "_strides make rows overlap: a stride of ", stride,
            " is less than the ", span, " elements that it steps over"});
    }
    span += (count - 1) * stride;
  }
  return strides;
}

void CheckFormat(const AttentionDesc& desc) {
  if (desc.kv_format == WeightFormat::kPlain)
    return CheckType(kAttention, "kv", desc.kv);
  if (desc.kv_format != WeightFormat::kQ8_0) {
    Fail({"Attention: kv_format = ", to_string(desc.kv_format),
          " is not Plain or Q8_0"});
  }
  if (desc.transpose_v) Fail({"Attention: a v of Q8_0 cannot be transposed"});
  CheckWholeQ8Blocks("head_size", desc.head_size);
  CheckWholeQ8Blocks("value_size", desc.value_size);
}

void CheckKeyRows(const AttentionDesc& desc, const AttentionArgs& args) {
  if (desc.transpose_v)
    Fail({"Attention: key_rows needs a v that is not transposed"});
  CheckRange(kAttention, "cache_rows", args.cache_rows, 0, INT32_MAX);
  CheckBytes(kAttention, "batch x keys", {args.batch, args.keys},
             sizeof(int32_t));
  int32_t highest = -1;
  for (int64_t i = 0; i < args.batch * args.keys; ++i)
    highest = std::max(highest, args.key_rows[i]);
  if (highest >= args.cache_rows) {
    Fail({"Attention: key_rows holds ", highest,
          ", but cache_rows = ", args.cache_rows});
  }
}

void CheckCache(const AttentionDesc& desc, AttentionArgs& args) {
  if (args.key_rows != nullptr) CheckKeyRows(desc, args);
  const int64_t rows = args.key_rows != nullptr ? args.cache_rows : args.keys;
  const auto by_key = [&](const char* name, const void* data, int64_t size) {
    return Operand{kAttention, name,          data, args.batch,
                   rows,       desc.kv_heads, size};
  };
  args.k_strides =
      CheckedInput(by_key("k", args.k, desc.head_size), args.k_strides);
  Operand v = by_key("v", args.v, desc.value_size);
  if (desc.transpose_v) {
    std::swap(v.tokens, v.size);
    HeadStrides& strides = args.v_strides;
    const auto by_default = [&](int64_t& stride, int64_t count, int64_t apart) {
      if (stride == HeadStrides::kDefault)
        stride = CheckedSpan(v, count, apart);
    };
    by_default(strides.token, v.size, 1);
    by_default(strides.head, v.tokens, strides.token);
    by_default(strides.batch, v.heads, strides.head);
  }
  args.v_strides = CheckedInput(v, args.v_strides);
  if (desc.kv_format == WeightFormat::kPlain) return;
  for (const HeadStrides& strides : {args.k_strides, args.v_strides}) {
    for (const int64_t stride : {strides.token, strides.head, strides.batch})
      CheckWholeQ8Blocks("a stride of k or v", stride);
  }
}

// For the calls that have no batch.
void CheckHeads(const char* owner, int64_t tokens, int64_t heads) {
  CheckSize(owner, "tokens", tokens);
  CheckSize(owner, "heads", heads);
}

}  // namespace

AttentionDesc Checked(AttentionDesc desc) {
  if (desc.kv_heads == 0) desc.kv_heads = desc.heads;
  if (desc.value_size == 0) desc.value_size = desc.head_size;
  CheckRange(kAttention, "heads", desc.heads, 1, INT32_MAX);
  CheckRange(kAttention, "kv_heads", desc.kv_heads, 1, INT32_MAX);
  CheckMultiple(kAttention, "heads", desc.heads, "kv_heads = ", desc.kv_heads);
  CheckRange(kAttention, "head_size", desc.head_size, 1, kMaxHeadSize);
  CheckRange(kAttention, "value_size", desc.value_size, 1, kMaxHeadSize);
  CheckSize(kAttention, "window", desc.window);
  if (!std::isfinite(desc.scale)) {
    Fail({"Attention: scale = ", desc.scale, " is not finite"});
  }
  if (!std::isfinite(desc.softcap) || desc.softcap < 0) {
    Fail({"Attention: softcap = ", desc.softcap, " is negative or not finite"});
  }
  CheckFormat(desc);
  if (desc.scale == 0) {
    desc.scale = static_cast<float>(1 / std::sqrt(desc.head_size));
  }
  return desc;
}

RopeDesc Checked(RopeDesc desc) {
  if (desc.rotary_size == 0) desc.rotary_size = desc.head_size;
  CheckRange(kRope, "head_size", desc.head_size, 1, kMaxHeadSize);
  CheckRange(kRope, "rotary_size", desc.rotary_size, 1, desc.head_size);
  CheckMultiple(kRope, "rotary_size", desc.rotary_size, "", 2);
  CheckType(kRope, "out", desc.out);
  return desc;
}

void CheckConverter(DType from, DType to) {
  CheckType(kConverter, "from", from, /*takes_double=*/true);
  CheckType(kConverter, "to", to, /*takes_double=*/true);
}

void CheckSizes(const AttentionDesc& desc, const AttentionArgs& args) {
  CheckRange(kAttention, "batch", args.batch, 0, kMaxSpan);
  CheckRange(kAttention, "queries", args.queries, 0, kMaxSpan);
  CheckRange(kAttention, "keys", args.keys, 0, kMaxSpan);
  CheckBytes(kAttention, "batch x queries x heads x value_size",
             {args.batch, args.queries, desc.heads, desc.value_size},
             sizeof(float));
}

AttentionArgs Checked(const AttentionDesc& desc, AttentionArgs args) {
  CheckSizes(desc, args);
  if (args.batch == 0 || args.queries == 0) return args;
  const auto by_query = [&](const char* name, const void* data, int64_t size) {
    return Operand{kAttention,   name,       data, args.batch,
                   args.queries, desc.heads, size};
  };
  args.q_strides =
      CheckedInput(by_query("q", args.q, desc.head_size), args.q_strides);
  CheckCache(desc, args);
  args.out_strides = CheckedOutput(by_query("out", args.out, desc.value_size),
                                   args.out_strides);
  if (args.mask != nullptr && args.f16_mask != nullptr)
    Fail({"Attention: there is both a mask and an f16_mask"});
  const void* any_mask = args.f16_mask;
  if (args.mask != nullptr) any_mask = args.mask;
  if (any_mask != nullptr) {
    HeadStrides& mask = args.mask_strides;
    if (mask.token == HeadStrides::kDefault) mask.token = args.keys;
    if (mask.head == HeadStrides::kDefault) mask.head = 0;
    if (mask.batch == HeadStrides::kDefault) mask.batch = 0;
    mask = CheckedInput(by_query("mask", any_mask, args.keys), mask);
  }
  if (args.out == args.q || args.out == args.sinks ||
      (args.keys > 0 &&
       (args.out == args.k || args.out == args.v || args.out == any_mask))) {
    Fail({"Attention: out is also an input"});
  }
  return args;
}

RopeArgs Checked(const RopeDesc& desc, RopeArgs args) {
  CheckHeads(kRope, args.tokens, args.heads);
  if (args.tokens == 0 || args.heads == 0) return args;
  const auto heads = [&](const char* name, const void* data) {
    return Operand{kRope,       name,       data,          1,
                   args.tokens, args.heads, desc.head_size};
  };
  const auto angles = [&](const char* name, const void* data) {
    return CheckedInput(
        {kRope, name, data, 1, args.tokens, 1, desc.rotary_size / 2},
        {.token = args.angle_stride});
  };
  args.x_strides = CheckedInput(heads("x", args.x), args.x_strides);
  args.y_strides = CheckedOutput(heads("y", args.y), args.y_strides);
  angles("cos", args.cos);
  args.angle_stride = angles("sin", args.sin).token;
  if (args.y == args.x && (desc.out != DType::kF32 ||
                           args.y_strides.token != args.x_strides.token ||
                           args.y_strides.head != args.x_strides.head)) {
    Fail({"Rope: y is x, but has another dtype or other strides"});
  }
  return args;
}

ConvertArgs Checked(ConvertArgs args) {
  CheckHeads(kConverter, args.tokens, args.heads);
  CheckRange(kConverter, "size", args.size, 0, kMaxSpan);
  const auto heads = [&](const char* name, const void* data) {
    return Operand{kConverter,  name,       data,     1,
                   args.tokens, args.heads, args.size};
  };
  if (heads("x", args.x).empty()) return args;

  args.x_strides = CheckedInput(heads("x", args.x), args.x_strides);
  args.y_strides = CheckedOutput(heads("y", args.y), args.y_strides);
  if (args.y == args.x) Fail({"Converter: y is also x"});
  return args;
}

}  // namespace jitkern::internal
