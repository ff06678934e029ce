#include <memory>

#include "bench/compare/ours.h"
#include "jitkern/attention.h"

namespace compare {
namespace {

using jitkern::DType;

Contender Bind(const Problem& p, const char* variant,
               const jitkern::HeadStrides& strides) {
  const Traits& t = p.traits;
  const DType type = t.f16_cache ? DType::kF16 : DType::kF32;
  const auto cache = [&](const float* from) {
    const auto to = AllocateFloats(size_t{1} * p.n * t.kv_heads * p.k);
    jitkern::Converter(DType::kF32, type)
        .Run({p.n, t.kv_heads, p.k, from, to.get(), {}, strides});
    return to;
  };
  const auto keys = cache(p.b), values = cache(p.c);
  const jitkern::Attention attention({.heads = t.heads,
                                      .kv_heads = t.kv_heads,
                                      .head_size = p.k,
                                      .causal = t.causal,
                                      .kv = type});
  jitkern::AttentionArgs args = {p.m,        p.n,          p.a,
                                 keys.get(), values.get(), p.out};
  args.k_strides = args.v_strides = strides;
  args.workspace_bytes = attention.workspace_size(args);
  const auto workspace = AllocateFloats(args.workspace_bytes / 4 + 1);
  args.workspace = workspace.get();
  Contender ours = {Role::kOurs, "jitkern", variant,
                    Repeat([attention, args, keys, values, workspace] {
                      attention.Run(args);
                    })};
  ours.workspace_bytes = args.workspace_bytes;
  return ours;
}

}  // namespace

std::vector<Contender> AttentionContenders(const Problem& p) {
  return {Bind(p, "by token", {}),
          Bind(p, "by head", {.token = p.k, .head = int64_t{p.n} * p.k})};
}

}  // namespace compare
