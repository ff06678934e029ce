// A transformer's feed-forward layer on OpenMP's threads:
//
//   x += gelu(x * up' + bias) * down'
#include <jitkern/gemm.h>
#include <omp.h>

#include <cstdint>
#include <iostream>
#include <random>
#include <vector>

namespace {

constexpr int64_t kTokens = 128;
constexpr int64_t kWidth = 384;
constexpr int64_t kHidden = 1536;

std::vector<float> Random(int64_t count, float spread) {
  std::mt19937 random(count);
  std::normal_distribution<float> normal(0, spread);
  std::vector<float> values(count);
  for (float& value : values) value = normal(random);
  return values;
}

jitkern::Executor OpenMpExecutor() {
  return {omp_get_max_threads(),
          [](int count, const jitkern::Executor::Task& task) {
#pragma omp parallel for schedule(static)
            for (int i = 0; i < count; ++i) task(i);
          }};
}

}  // namespace

int main() {
  // Checkpoints store a layer's weights as outputs x inputs.
  jitkern::GemmDesc widen;
  widen.n = kHidden, widen.k = kWidth, widen.transpose_b = true;
  widen.bias = true, widen.activation = jitkern::kVGelu;
  widen.weights = jitkern::DType::kBF16;
  jitkern::GemmDesc narrow;
  narrow.n = kWidth, narrow.k = kHidden, narrow.transpose_b = true;
  narrow.residual = true;

  const jitkern::Gemm up(widen);
  const jitkern::Gemm down(narrow);
  const std::vector<float> weights = Random(kHidden * kWidth, 0.05F);
  const jitkern::PackedWeights up_weights = up.Pack(weights.data());
  const jitkern::PackedWeights down_weights = down.Pack(weights.data());
  const std::vector<float> bias = Random(kHidden, 0.1F);

  const auto layer = [&](std::vector<float> x,
                         const jitkern::Executor& executor) {
    std::vector<float> hidden(kTokens * kHidden);
    jitkern::GemmArgs first;
    first.m = kTokens, first.a = x.data(), first.packed = &up_weights;
    first.bias = bias.data(), first.c = hidden.data();
    up.Run(first, executor);
    jitkern::GemmArgs second;
    second.m = kTokens, second.a = hidden.data(), second.packed = &down_weights;
    second.residual = x.data(), second.c = x.data();
    down.Run(second, executor);
    return x;
  };

  const std::vector<float> x = Random(kTokens * kWidth, 1);
  const jitkern::Executor threads = OpenMpExecutor();
  const bool same = layer(x, threads) == layer(x, jitkern::Executor());
  std::cout << threads.threads() << " threads give "
            << (same ? "the same bits as" : "other bits than") << " one\n";
  return same ? 0 : 1;
}
