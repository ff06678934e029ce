#include "attention_call.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <mutex>
#include <tuple>

#include "team.h"
#include "tensors.h"

namespace jitkern::ggml {
namespace {

constexpr int64_t kMaxHeadSize = 1 << 16;

// Their code is shared by all models, and kept.
const Attention& AttentionFor(const AttentionDesc& d) {
  using Key = std::tuple<int64_t, int64_t, int64_t, int64_t, float, float,
                         DType, WeightFormat, bool>;
  static std::mutex mutex;
  static auto* const known = new std::map<Key, Attention>();
  const std::lock_guard lock(mutex);
  const Key key = {d.heads,   d.kv_heads, d.head_size, d.value_size, d.scale,
                   d.softcap, d.kv,       d.kv_format, d.transpose_v};
  return known->try_emplace(key, d).first->second;
}

bool SetCacheType(ggml_type type, AttentionDesc& desc) {
  if (type == GGML_TYPE_F16) desc.kv = DType::kF16;
  if (type == GGML_TYPE_BF16) desc.kv = DType::kBF16;
  if (type == GGML_TYPE_Q8_0) desc.kv_format = WeightFormat::kQ8_0;
  return type == GGML_TYPE_F32 || desc.kv != DType::kF32 ||
         (type == GGML_TYPE_Q8_0 && !desc.transpose_v);
}

// False unless its rows are dense, and whole blocks apart. An axis of one
// repeats.
bool SetStrides(const Host& host, const ggml_tensor& x, HeadStrides& strides) {
  const int64_t block =
      x.type == GGML_TYPE_Q8_0 ? BlockSizeOf(WeightFormat::kQ8_0).weights : 1;
  const size_t block_bytes = host.row_size(x.type, block);
  if (x.nb[0] != block_bytes) return false;
  int axis = 0;
  for (int64_t* stride : {&strides.token, &strides.head, &strides.batch}) {
    if (x.nb[++axis] % block_bytes != 0) return false;
    *stride = x.ne[axis] == 1
                  ? 0
                  : static_cast<int64_t>(x.nb[axis] / block_bytes) * block;
  }
  return true;
}

bool Broadcasts(const ggml_tensor& x, int axis, int64_t count) {
  return x.ne[axis] == 1 || x.ne[axis] == count;
}

bool SetMask(const Host& host, const ggml_tensor& mask, int64_t heads,
             AttentionArgs& args) {
  if (mask.type == GGML_TYPE_F32) {
    args.mask = static_cast<const float*>(mask.data);
  } else if (mask.type == GGML_TYPE_F16) {
    args.f16_mask = static_cast<const uint16_t*>(mask.data);
  } else {
    return false;
  }
  return mask.ne[0] == args.keys && mask.ne[1] >= args.queries &&
         Broadcasts(mask, 2, heads) && Broadcasts(mask, 3, args.batch) &&
         SetStrides(host, mask, args.mask_strides);
}

bool IsDense(const Host& host, const ggml_tensor& x, ggml_type type,
             int64_t size, int64_t rows) {
  return x.type == type && x.ne[0] == size && RowCount(x) == rows &&
         host.is_contiguous(&x);
}

}  // namespace

std::optional<AttentionNodes> FlashAttentionAt(const Host& host,
                                               const ggml_tensor& node) {
  // The fourth and fifth are a precision and a hint, which change no value. The
  // second is ALiBi's.
  constexpr int kParameters = 5;
  if (host.OpOf(node) != Op::kFlashAttention ||
      !HasAtMost(node, host.has_key_rows() ? 6 : 5, kParameters) ||
      FloatParameter(node, 1) != 0) {
    return std::nullopt;
  }
  return AttentionNodes{.q = node.src[0],
                        .k = node.src[1],
                        .v = node.src[2],
                        .mask = node.src[3],
                        .sinks = node.src[4],
                        .key_rows = node.src[5],
                        .out = &node,
                        .is_flash = true,
                        .scale = FloatParameter(node, 0),
                        .softcap = FloatParameter(node, 2)};
}

std::optional<AttentionCall> AttentionCall::From(const Host& host,
                                                 const AttentionNodes& nodes) {
  const ggml_tensor& q = *nodes.q;
  const ggml_tensor& k = *nodes.k;
  const ggml_tensor& v = *nodes.v;
  const ggml_tensor& out = *nodes.out;
  AttentionCall call;
  AttentionDesc& desc = call.desc_;
  desc = {.heads = q.ne[2],
          .kv_heads = k.ne[2],
          .head_size = q.ne[0],
          .value_size = out.ne[0],
          .scale = nodes.scale,
          .softcap = nodes.softcap,
          .transpose_v = !nodes.is_flash};
  AttentionArgs& args = call.args_;
  args = {.queries = q.ne[1],
          .keys = nodes.key_rows != nullptr ? nodes.key_rows->ne[0] : k.ne[1],
          .q = static_cast<const float*>(q.data),
          .k = k.data,
          .v = v.data,
          .out = static_cast<float*>(out.data),
          .batch = q.ne[3],
          .cache_rows = k.ne[1]};

  const bool has_sizes =
      host.nbytes(&k) > 0 && host.nbytes(&out) > 0 &&
      std::max(desc.head_size, desc.value_size) <= kMaxHeadSize &&
      v.ne[desc.transpose_v ? 0 : 1] == k.ne[1] && v.ne[2] == k.ne[2] &&
      Broadcasts(k, 3, args.batch) && Broadcasts(v, 3, args.batch);
  const bool has_numbers = std::isfinite(desc.scale) && desc.scale != 0 &&
                           std::isfinite(desc.softcap) && desc.softcap >= 0;
  const bool has_types = q.type == GGML_TYPE_F32 && out.type == GGML_TYPE_F32 &&
                         k.type == v.type && SetCacheType(k.type, desc);
  if (!has_sizes || !has_numbers || !has_types || !host.is_contiguous(&out) ||
      !SetStrides(host, q, args.q_strides) ||
      !SetStrides(host, k, args.k_strides) ||
      !SetStrides(host, v, args.v_strides) ||
      !SetStrides(host, out, args.out_strides)) {
    return std::nullopt;
  }
  if (nodes.is_flash) {
    std::swap(args.out_strides.token, args.out_strides.head);
  } else {
    call.aside_bytes_ = host.nbytes(&out);
  }
  call.only_mask_selects_ = nodes.mask != nullptr && nodes.key_rows == nullptr;
  if (nodes.mask != nullptr && !SetMask(host, *nodes.mask, desc.heads, args))
    return std::nullopt;
  if (const ggml_tensor* sinks = nodes.sinks) {
    if (!IsDense(host, *sinks, GGML_TYPE_F32, desc.heads, 1))
      return std::nullopt;
    args.sinks = static_cast<const float*>(sinks->data);
  }
  if (const ggml_tensor* rows = nodes.key_rows) {
    if (!IsDense(host, *rows, GGML_TYPE_I32, args.keys, args.batch))
      return std::nullopt;
    args.key_rows = static_cast<const int32_t*>(rows->data);
  }
  return call;
}

// A tile of queries reads every key that any of them sees. So tokens of
// different sequences, which share a cache but no key, are better off alone.
bool AttentionCall::MayHaveStrangers() const {
  return only_mask_selects_ && args_.batch == 1 && args_.queries > 1;
}

// Whether the next query does not see this one's last key.
bool AttentionCall::AreStrangers(int64_t query) const {
  const auto sees = [&](int64_t row, int64_t key) {
    constexpr uint16_t kHiddenHalf = 0xfc00;
    const int64_t at = row * args_.mask_strides.token + key;
    return args_.mask != nullptr ? args_.mask[at] != -INFINITY
                                 : args_.f16_mask[at] != kHiddenHalf;
  };
  int64_t key = args_.keys - 1;
  while (key > 0 && !sees(query, key)) --key;
  return !sees(query + 1, key);
}

AttentionArgs AttentionCall::EachQueryAlone() const {
  AttentionArgs args = args_;
  std::swap(args.batch, args.queries);
  for (HeadStrides* strides :
       {&args.q_strides, &args.out_strides, &args.mask_strides})
    std::swap(strides->batch, strides->token);
  return args;
}

size_t AttentionCall::WorkBytes(int threads) const {
  const Attention& attention = AttentionFor(desc_);
  const Executor team = PlannedTeam(threads);
  size_t bytes = attention.workspace_size(args_, team);
  if (MayHaveStrangers())
    bytes = std::max(bytes, attention.workspace_size(EachQueryAlone(), team));
  return aside_bytes_ + bytes;
}

void AttentionCall::Run(const Executor& executor,
                        std::span<std::byte> work) const {
  // A server puts single tokens first in a batch, and any prompts after them.
  const bool has_strangers =
      MayHaveStrangers() && AreStrangers(0) && AreStrangers(args_.queries - 2);
  AttentionArgs args = has_strangers ? EachQueryAlone() : args_;
  if (aside_bytes_ > 0) args.out = reinterpret_cast<float*>(work.data());
  args.workspace = work.data() + aside_bytes_;
  args.workspace_bytes = work.size() - aside_bytes_;
  AttentionFor(desc_).Run(args, executor);
  if (aside_bytes_ == 0) return;

  constexpr size_t kBytesOfTask = 64 << 10;
  const size_t tasks =
      std::clamp<size_t>(aside_bytes_ / kBytesOfTask, 1, executor.threads());
  executor.Run(static_cast<int>(tasks), [&](int task) {
    const size_t first = aside_bytes_ * task / tasks;
    const size_t end = aside_bytes_ * (task + 1) / tasks;
    std::memcpy(reinterpret_cast<std::byte*>(args_.out) + first, &work[first],
                end - first);
  });
}

}  // namespace jitkern::ggml
