#include "refer/attention/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "jit/base/narrow_float.h"

namespace jitkern::refer {
namespace {

using attention::Softmax;

constexpr double kHidden = -std::numeric_limits<double>::infinity();

int64_t Offset(const HeadStrides& strides, int64_t token, int64_t head,
               int64_t batch = 0) {
  return token * strides.token + head * strides.head + batch * strides.batch;
}

// Nothing for a key that is not to be read.
std::optional<double> Score(const AttentionDesc& desc,
                            const AttentionArgs& args,
                            const attention::Formula& formula, int64_t batch,
                            int64_t query, int64_t head, int64_t key) {
  const int64_t distance = query + args.keys - args.queries - key;
  if (desc.causal && distance < 0) return std::nullopt;
  if (desc.window > 0 && distance >= desc.window) return std::nullopt;
  const double mask =
      args.mask == nullptr
          ? 0
          : args.mask[Offset(args.mask_strides, query, head, batch) + key];
  if (mask == kHidden && formula.softmax == Softmax::kHiding)
    return std::nullopt;
  if (formula.keep != nullptr &&
      formula.keep[Offset(formula.keep_strides, query, head, batch) + key] ==
          0) {
    return mask;
  }

  const float* q = args.q + Offset(args.q_strides, query, head, batch);
  const int64_t k =
      Offset(args.k_strides, key, head / (desc.heads / desc.kv_heads), batch);
  double score = 0;
  for (int64_t i = 0; i < desc.head_size; ++i) {
    score += q[i] * ElementAt(args.k, desc.kv, k + i);
  }
  score *= desc.scale;
  if (desc.softcap > 0) score = desc.softcap * std::tanh(score / desc.softcap);
  // A score is a float, which overflows, and which a large mask absorbs.
  return static_cast<float>(static_cast<float>(score) + mask);
}

}  // namespace

void Attend(const AttentionDesc& desc, const AttentionArgs& args,
            const attention::Formula& formula, int64_t batch, int64_t query,
            int64_t head) {
  constexpr int64_t kColumns = 256;  // whose sums are on the stack at once
  const int64_t kv_head = head / (desc.heads / desc.kv_heads);
  const auto score_of = [&](int64_t key) {
    return Score(desc, args, formula, batch, query, head, key);
  };
  double peak = std::numeric_limits<float>::lowest();
  double total = 0;
  for (int64_t key = 0; key < args.keys; ++key) {
    const double score = score_of(key).value_or(kHidden);
    const double earlier = std::exchange(peak, std::max(peak, score));
    total = total * std::exp(earlier - peak) + std::exp(score - peak);
  }
  const bool weighs_nothing =
      total == 0 ? formula.softmax != Softmax::kPlain
                 : std::isnan(total) && formula.softmax == Softmax::kGuarded;

  float* out = args.out + Offset(args.out_strides, query, head, batch);
  for (int64_t first = 0; first < desc.value_size; first += kColumns) {
    const int64_t columns = std::min(kColumns, desc.value_size - first);
    double sums[kColumns] = {};
    for (int64_t key = 0; key < args.keys; ++key) {
      const std::optional<double> score = score_of(key);
      if (!score) continue;
      const double weight =
          weighs_nothing ? 0 : std::exp(*score - peak) / total;
      const int64_t v = Offset(args.v_strides, key, kv_head, batch) + first;
      for (int64_t i = 0; i < columns; ++i) {
        sums[i] += weight * ElementAt(args.v, desc.kv, v + i);
      }
    }
    std::copy_n(sums, columns, out + first);
  }
}

void RotateHeads(const RopeDesc& desc, const RopeArgs& args) {
  const int64_t pairs = desc.rotary_size / 2;
  for (int64_t token = 0; token < args.tokens; ++token) {
    for (int64_t head = 0; head < args.heads; ++head) {
      const float* x = args.x + Offset(args.x_strides, token, head);
      const int64_t y = Offset(args.y_strides, token, head);
      for (int64_t pair = 0; pair < pairs; ++pair) {
        const int64_t first = desc.interleaved ? 2 * pair : pair;
        const int64_t second = first + (desc.interleaved ? 1 : pairs);
        const double a = x[first];
        const double b = x[second];
        const double cos = args.cos[token * args.angle_stride + pair];
        const double sin = args.sin[token * args.angle_stride + pair];
        NarrowElement(a * cos - b * sin, args.y, desc.out, y + first);
        NarrowElement(b * cos + a * sin, args.y, desc.out, y + second);
      }
    }
  }
}

void ConvertHeads(DType from, DType to, const ConvertArgs& args) {
  for (int64_t token = 0; token < args.tokens; ++token) {
    for (int64_t head = 0; head < args.heads; ++head) {
      const int64_t x = Offset(args.x_strides, token, head);
      const int64_t y = Offset(args.y_strides, token, head);
      for (int64_t i = 0; i < args.size; ++i) {
        NarrowElement(ElementAt(args.x, from, x + i), args.y, to, y + i);
      }
    }
  }
}

}  // namespace jitkern::refer
