// One layer of a Llama, as an engine would run it: 4-bit weights, 8-bit
// activations and an f16 cache. The weights are random.
#include <jitkern/attention.h>
#include <jitkern/gemm.h>
#include <jitkern/kernels.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

namespace {

using jitkern::DType;
using Floats = std::vector<float>;

constexpr int kHeads = 8, kKvHeads = 2, kHeadSize = 64, kInner = 1536;
constexpr int kWidth = kHeads * kHeadSize, kKvWidth = kKvHeads * kHeadSize;
constexpr int kQkvWidth = kWidth + 2 * kKvWidth;
constexpr int64_t kContext = 32;

Floats Random(int64_t count, float deviation) {
  static std::mt19937 random;
  std::normal_distribution<float> normal(0, deviation);
  Floats values(count);
  for (float& value : values) value = normal(random);
  return values;
}

class Dense {
 public:
  explicit Dense(const jitkern::GemmDesc& desc)
      : gemm_(Quantized(desc)), weights_(Draw()) {
    if (desc.gated) gate_ = Draw();
  }

  // With a residual, it adds to y. An engine would also pass a workspace, and
  // its threads.
  void Run(const float* x, int64_t rows, float* y) const {
    gemm_.Run({.m = rows,
               .a = x,
               .packed = &weights_,
               .residual = gemm_.desc().residual ? y : nullptr,
               .c = y,
               .gate = gemm_.desc().gated ? &gate_ : nullptr});
  }

 private:
  static jitkern::GemmDesc Quantized(jitkern::GemmDesc desc) {
    desc.format = jitkern::WeightFormat::kQ4_0;
    desc.compute = jitkern::Compute::kI8;
    return desc;
  }
  // PackBlocks would take them from a GGUF file.
  jitkern::PackedWeights Draw() const {
    return gemm_.Pack(Random(gemm_.desc().n * gemm_.desc().k, 0.02F).data());
  }

  jitkern::Gemm gemm_;
  jitkern::PackedWeights weights_, gate_;
};

class Layer {
 public:
  Layer() {
    for (int position = 0; position < kContext; ++position) {
      for (int pair = 0; pair < kHeadSize / 2; ++pair) {
        const double angle = position * std::pow(1e4, -2.0 * pair / kHeadSize);
        cos_.push_back(static_cast<float>(std::cos(angle)));
        sin_.push_back(static_cast<float>(std::sin(angle)));
      }
    }
  }

  // Updates the rows of x, which are the tokens from `position` on.
  void Run(float* x, int rows, int64_t position) {
    normalize_(x, normal_.data(), gain_.data(), rows, 1e-5F, kWidth);
    project_.Run(normal_.data(), rows, qkv_.data());

    // Queries turn in place. Keys and values go straight into the cache.
    float* q = qkv_.data();
    const float* k = q + kWidth;
    const float* cos = &cos_[position * kHeadSize / 2];
    const float* sin = &sin_[position * kHeadSize / 2];
    const jitkern::HeadStrides in_qkv = {.token = kQkvWidth};
    turn_queries_.Run({rows, kHeads, q, cos, sin, q, in_qkv, in_qkv});
    turn_keys_.Run(
        {rows, kKvHeads, k, cos, sin, &keys_[position * kKvWidth], in_qkv});
    narrow_.Run({rows, kKvHeads, kHeadSize, k + kKvWidth,
                 &values_[position * kKvWidth], in_qkv});
    attention_.Run({.queries = rows,
                    .keys = position + rows,
                    .q = q,
                    .k = keys_.data(),
                    .v = values_.data(),
                    .out = normal_.data(),
                    .q_strides = in_qkv});
    mix_.Run(normal_.data(), rows, x);

    normalize_(x, normal_.data(), gain_.data(), rows, 1e-5F, kWidth);
    up_.Run(normal_.data(), rows, inner_.data());
    down_.Run(inner_.data(), rows, x);
  }

 private:
  using Norm = jitkern::RMSNormTuple<float>;

  const Norm::func_type normalize_ =
      jitkern::KernelFuncs<Norm>::Cache().At(kWidth);
  const Dense project_{{.n = kQkvWidth, .k = kWidth}};
  const jitkern::Rope turn_queries_{{.head_size = kHeadSize}};
  const jitkern::Rope turn_keys_{{.head_size = kHeadSize, .out = DType::kF16}};
  const jitkern::Converter narrow_{DType::kF32, DType::kF16};
  const jitkern::Attention attention_{{.heads = kHeads,
                                       .kv_heads = kKvHeads,
                                       .head_size = kHeadSize,
                                       .causal = true,
                                       .kv = DType::kF16}};
  const Dense mix_{{.n = kWidth, .k = kWidth, .residual = true}};
  const Dense up_{
      {.n = kInner, .k = kWidth, .activation = jitkern::kVSilu, .gated = true}};
  const Dense down_{{.n = kWidth, .k = kInner, .residual = true}};
  const Floats gain_ = Floats(kWidth, 1);
  Floats cos_, sin_;
  std::vector<uint16_t> keys_ = std::vector<uint16_t>(kContext * kKvWidth);
  std::vector<uint16_t> values_ = keys_;
  Floats normal_ = Floats(kContext * kWidth);
  Floats qkv_ = Floats(kContext * kQkvWidth);
  Floats inner_ = Floats(kContext * kInner);
};

}  // namespace

int main() {
  Layer layer;
  Floats one_by_one = Random(kContext * kWidth, 1);
  Floats at_once = one_by_one;
  for (int64_t i = 0; i < kContext; ++i)
    layer.Run(&one_by_one[i * kWidth], 1, i);
  layer.Run(at_once.data(), kContext, 0);

  const auto is_close = [](float x, float y) {
    return std::abs(x - y) < 0.01F;
  };
  const bool agree = std::ranges::equal(one_by_one, at_once, is_close);
  std::puts(agree ? "Decoding agrees with reading a prompt." : "They differ.");
  return agree ? 0 : 1;
}
