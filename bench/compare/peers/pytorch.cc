// PyTorch's scaled_dot_product_attention, called from C++ in inference mode.
#include <ATen/Version.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/full.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <c10/core/InferenceMode.h>
#include <torch/headeronly/version.h>

#include <cmath>
#include <optional>

#include "bench/compare/peer.h"

namespace compare {
namespace {

// [1][head][token][size], over a buffer of [token][head][size].
at::Tensor View(float* data, int tokens, int heads, int size) {
  return at::from_blob(data, {1, tokens, heads, size}).transpose(1, 2);
}

// Its queries must have the cache's type, so an f16 cache is also tried as a
// float one.
Entry Attention(const Problem& p, at::ScalarType type, bool by_head) {
  const Traits& t = p.traits;
  const auto input = [&](float* data, int tokens, int heads) {
    const at::Tensor tensor = View(data, tokens, heads, p.k).to(type);
    return by_head ? tensor.contiguous() : tensor;
  };
  const at::Tensor q = input(p.a, p.m, t.heads);
  const at::Tensor k = input(p.b, p.n, t.kv_heads);
  const at::Tensor v = input(p.c, p.n, t.kv_heads);
  // Its own causal mask lines the first query up with the first key.
  const bool causal = t.causal && p.m == p.n;
  std::optional<at::Tensor> mask;
  if (!causal && p.keys_seen_by(0) < p.n)
    mask = at::full({p.m, p.n}, -INFINITY).triu(p.keys_seen_by(0)).to(type);
  const auto result = std::make_shared<at::Tensor>();
  return {
      std::string(type == at::kHalf ? "f16" : "f32") +
          (by_head ? ", by head" : ", by token"),
      Repeat([=, grouped = t.heads != t.kv_heads] {
        const c10::InferenceMode inference;
        *result = at::scaled_dot_product_attention(q, k, v, mask, 0, causal,
                                                   std::nullopt, grouped);
      }),
      [result, out = View(p.out, p.m, t.heads, p.k)] { out.copy_(*result); }};
}

}  // namespace
}  // namespace compare

void Enter(const compare::Problem& p, compare::Entries& entries) {
  if (p.op != compare::Op::kAttention) return;
  for (const bool by_head : {false, true}) {
    entries.push_back(compare::Attention(p, at::kFloat, by_head));
    if (p.traits.f16_cache)
      entries.push_back(compare::Attention(p, at::kHalf, by_head));
  }
}

void GetVersion(std::string& version) {
  version = TORCH_VERSION " for " + at::get_cpu_capability();
}
