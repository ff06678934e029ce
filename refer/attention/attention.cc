#include "refer/attention/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "jit/attention/cache.h"
#include "jit/base/narrow_float.h"
#include "refer/quant/formats.h"

namespace jitkern::refer {
namespace {

using attention::Softmax;

constexpr double kHidden = -std::numeric_limits<double>::infinity();

int64_t Offset(const HeadStrides& strides, int64_t token, int64_t head,
               int64_t batch = 0) {
  return token * strides.token + head * strides.head + batch * strides.batch;
}

// One key's row of K, or of V.
class CacheRow {
 public:
  CacheRow(const AttentionDesc& desc, const AttentionArgs& args, bool of_v,
           int64_t batch, int64_t head, int64_t key)
      : type_(attention::CacheType(desc)), cache_(of_v ? args.v : args.k) {
    if (args.key_rows != nullptr) key = args.key_rows[batch * args.keys + key];
    if (key < 0) cache_ = nullptr;
    HeadStrides strides = of_v ? args.v_strides : args.k_strides;
    if (of_v && desc.transpose_v) std::swap(strides.token, step_);
    first_ = Offset(strides, key, head / (desc.heads / desc.kv_heads), batch);
  }

  double operator[](int64_t i) const {
    if (cache_ == nullptr) return 0;
    if (type_ != DType::kI8)
      return ElementAt(cache_, type_, first_ + i * step_);
    const auto* block = static_cast<const char*>(cache_) +
                        attention::CacheBytes(type_, first_) +
                        attention::CacheBytes(type_, i);
    return DecodeWeight(WeightFormat::kQ8_0, block, i % attention::kQ8Elements);
  }

 private:
  DType type_;
  const void* cache_;
  int64_t first_;
  int64_t step_ = 1;
};

double MaskAt(const AttentionArgs& args, int64_t batch, int64_t query,
              int64_t head, int64_t key) {
  if (args.mask == nullptr && args.f16_mask == nullptr) return 0;
  const int64_t at = Offset(args.mask_strides, query, head, batch) + key;
  return args.mask != nullptr ? args.mask[at]
                              : Widen(args.f16_mask[at], DType::kF16);
}

// Nothing for a key that is not to be read.
std::optional<double> Score(const AttentionDesc& desc,
                            const AttentionArgs& args,
                            const attention::Formula& formula, int64_t batch,
                            int64_t query, int64_t head, int64_t key) {
  const int64_t distance = query + args.keys - args.queries - key;
  if (desc.causal && distance < 0) return std::nullopt;
  if (desc.window > 0 && distance >= desc.window) return std::nullopt;
  const double mask = MaskAt(args, batch, query, head, key);
  if (mask == kHidden && formula.softmax == Softmax::kHiding)
    return std::nullopt;
  if (formula.keep != nullptr &&
      formula.keep[Offset(formula.keep_strides, query, head, batch) + key] ==
          0) {
    return mask;
  }

  const float* q = args.q + Offset(args.q_strides, query, head, batch);
  const CacheRow k(desc, args, /*of_v=*/false, batch, head, key);
  double score = 0;
  for (int64_t i = 0; i < desc.head_size; ++i) score += q[i] * k[i];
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
  const auto score_of = [&](int64_t key) {
    return Score(desc, args, formula, batch, query, head, key);
  };
  double peak = std::numeric_limits<float>::lowest();
  double total = 0;
  const auto weigh = [&](double score) {
    const double earlier = std::exchange(peak, std::max(peak, score));
    total = total * std::exp(earlier - peak) + std::exp(score - peak);
  };
  if (args.sinks != nullptr) weigh(args.sinks[head]);
  for (int64_t key = 0; key < args.keys; ++key)
    weigh(score_of(key).value_or(kHidden));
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
      const CacheRow v(desc, args, /*of_v=*/true, batch, head, key);
      for (int64_t i = 0; i < columns; ++i) sums[i] += weight * v[first + i];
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
