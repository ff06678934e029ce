// Every operation and every kind of stage on real threads, whose number changes
// no bit. CI also runs this under ThreadSanitizer, which sees only into
// precompiled code, and so once without generated code.
#include <gtest/gtest.h>

#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "jit/base/text.h"
#include "jitkern/attention.h"
#include "jitkern/conv.h"
#include "jitkern/gemm.h"
#include "jitkern/graph.h"
#include "jitkern/recurrent.h"
#include "tests/ops/threads/real_threads.h"
#include "tests/support/dice.h"

namespace jitkern::test {
namespace {

using Floats = std::vector<float>;
constexpr DType kF32 = DType::kF32;

Floats RandomFloats(int64_t count, uint64_t seed = 1) {
  return Dice(seed).Floats(count, 0.5);
}

// `run` fills `count` floats. If `regions` is positive, it starts so many.
void ExpectSameBits(int64_t count,
                    const std::function<void(const Executor&, float*)>& run,
                    int regions = 0) {
  Floats alone(count, 7);
  run({}, alone.data());
  EXPECT_NE(alone, Floats(count, 7));
  for (const int threads : {3, 16}) {
    int started = 0;
    Floats shared(count, 7);
    run(RealThreads(threads, /*even_start=*/true, &started), shared.data());
    EXPECT_EQ(std::memcmp(alone.data(), shared.data(), count * sizeof(float)),
              0)
        << threads << " threads";
    EXPECT_TRUE(regions > 0 ? started == regions : started > 0)
        << started << " regions";
  }
}

TEST(OnThreads, Gemm) {
  constexpr int64_t kN = 200, kK = 128;
  const std::pair<GemmDesc, int64_t> cases[] = {
      {{.beta = 1, .bias = true, .activation = kVGelu}, 50},
      {{.weights = DType::kBF16, .transpose_a = true}, 200},
      {{.format = WeightFormat::kQ4_0}, 30},
      {{.activation = kVSilu,
        .format = WeightFormat::kQ8_0,
        .compute = Compute::kI8,
        .gated = true},
       200}};
  const Floats b = RandomFloats(kN * kK, 2);
  for (auto [desc, m] : cases) {
    desc.n = kN, desc.k = kK;
    const Gemm gemm(desc);
    const PackedWeights packed = gemm.Pack(b.data());
    const Floats a = RandomFloats(m * kK);
    const GemmArgs args = {.m = m,
                           .a = a.data(),
                           .packed = &packed,
                           .bias = desc.bias ? b.data() : nullptr,
                           .gate = desc.gated ? &packed : nullptr};
    ExpectSameBits(
        m * kN,
        [&](const Executor& executor, float* c) {
          GemmArgs own = args;
          own.c = c;
          gemm.Run(own, executor);
        },
        1);
  }
}

TEST(OnThreads, ABatchOfUnpackedProducts) {
  const Floats a = RandomFloats(5 * 40 * 70);
  const Gemm gemm({.n = 40, .k = 70, .transpose_b = true});
  ExpectSameBits(
      5 * 40 * 40,
      [&](const Executor& executor, float* c) {
        gemm.Run({.m = 40,
                  .a = a.data(),
                  .b = a.data(),
                  .c = c,
                  .batch = 5,
                  .stride_a = 2800,
                  .stride_b = 2800,
                  .stride_c = 1600},
                 executor);
      },
      1);
}

TEST(OnThreads, Experts) {
  const Gemm gemm({.n = 100,
                   .k = 256,
                   .format = WeightFormat::kQ4_0,
                   .compute = Compute::kI8});
  const Floats a = RandomFloats(100 * 256);
  const PackedWeights first = gemm.Pack(a.data());
  const PackedWeights second = gemm.Pack(RandomFloats(100 * 256, 2).data());
  ExpectSameBits(
      100 * 100,
      [&](const Executor& executor, float* c) {
        gemm.RunExperts({.m = 100, .a = a.data(), .c = c},
                        {{1, &first}, {0}, {90, &second}, {9, &first}},
                        executor);
      },
      1);
}

TEST(OnThreads, IntegerGemm) {
  const Buffer codes =
      BufferBuilder(DType::kU8, {140, 140}).Random(0, 256).Build();
  const IntegerGemm gemm({.n = 140, .k = 140});
  const PackedWeights packed = gemm.Pack(codes);
  ExpectSameBits(
      140 * 140,
      [&](const Executor& executor, float* c) {
        gemm.Run({{.m = 140, .packed = &packed, .c = c}, codes.data()},
                 executor);
      },
      1);
}

TEST(OnThreads, Packing) {
  constexpr int64_t kN = 530, kK = 256;
  const Floats b = RandomFloats(kN * kK);
  const std::vector<uint8_t> blocks(kN * BlockSizeOf(WeightFormat::kQ4_K).bytes,
                                    0x21);
  for (GemmDesc desc : {GemmDesc{.weights = DType::kF16},
                        {.transpose_b = true, .weights = DType::kI8},
                        {.format = WeightFormat::kQ4_0},
                        {.format = WeightFormat::kQ4_K}}) {
    desc.n = kN, desc.k = kK;
    const Gemm gemm(desc);
    ExpectSameBits(
        kN * kK,
        [&](const Executor& executor, float* to) {
          const PackedWeights packed =
              desc.format == WeightFormat::kQ4_K
                  ? gemm.PackBlocks(blocks.data(), blocks.size(), executor)
                  : gemm.Pack(b.data(), 0, executor);
          for (int64_t row = 0; row < kN; ++row)
            packed.ReadRow(row, to + row * kK);
        },
        1);
  }
}

TEST(OnThreads, Attention) {
  const Attention attention(
      {.heads = 4, .kv_heads = 2, .head_size = 16, .causal = true});
  const Floats x = RandomFloats(2100 * 64);
  for (const auto& [queries, keys] : {std::pair(70, 70), {1, 2100}}) {
    ExpectSameBits(2 * queries * 64, [&, queries = queries, keys = keys](
                                         const Executor& executor, float* out) {
      attention.Run({.queries = queries,
                     .keys = keys,
                     .q = x.data(),
                     .k = x.data(),
                     .v = x.data(),
                     .out = out,
                     .batch = 2},
                    executor);
    });
  }
}

constexpr Window kThree = {.size = 3, .pad_begin = 1, .pad_end = 1};
constexpr Window kStrided = {
    .size = 4, .stride = 2, .pad_begin = 1, .pad_end = 1};

WindowDesc Windows(int64_t channels, Window window, ImageLayout layout) {
  return {channels, window, window, AutoPad::kNone, layout, layout};
}

TEST(OnThreads, EachConvolutionAlgorithm) {
  using enum ImageLayout;
  const auto exact = [](ConvDesc desc) {
    desc.exact = true;
    return desc;
  };
  const ConvDesc with_epilogue = {
      Windows(16, kThree, kNHWC), 32, 1, false, true, ConvActivation::kSilu};
  const std::tuple<const char*, ConvDesc, int64_t> cases[] = {
      {"Winograd", with_epilogue, 35},
      {"Winograd, by sheets", {Windows(16, kThree, kNCHW), 192}, 13},
      {"direct", exact(with_epilogue), 15},
      {"direct, by strips", {Windows(128, kThree, kNHWC), 136}, 3},
      {"direct, into planes", exact({Windows(32, kThree, kNCHW), 32}), 9},
      {"depthwise", {Windows(32, kThree, kNHWC), 32, 32}, 25},
      {"transposed", {Windows(32, kStrided, kNHWC), 16, 1, true}, 9},
      {"planar", {Windows(3, kThree, kNCHW), 3}, 60},
      {"projecting", {Windows(64, kStrided, kNCHW), 1, 1, true}, 20}};
  for (const auto& [name, desc, side] : cases) {
    SCOPED_TRACE(name);
    const Conv conv(desc);
    const ImageSize size = conv.output_size({side, side});
    const int64_t count = 2 * size.height * size.width * desc.out_channels;
    const Floats x = RandomFloats(2 * side * side * desc.channels);
    const Floats w = RandomFloats(16 * desc.channels * desc.out_channels, 2);
    const Floats residual = RandomFloats(desc.residual ? count : 0, 3);
    const ImageArgs image = {2, side, side, x.data()};
    ExpectSameBits(count, [&](const Executor& executor, float* y) {
      const ConvWeights weights =
          conv.Pack(w.data(), w.data(), nullptr, executor);
      ConvArgs args = {image, &weights, residual.data()};
      args.y = y;
      conv.Run(args, executor);
    });
  }
}

TEST(OnThreads, Pooling) {
  for (const ImageLayout layout : {ImageLayout::kNHWC, ImageLayout::kNCHW}) {
    for (const auto& [channels, side, global] :
         {std::tuple(3, 130, false), {64, 28, false}, {100, 22, true}}) {
      const Pooling pooling({Windows(channels, kStrided, layout),
                             PoolingKind::kAverage, false, false, global});
      const ImageSize size = pooling.output_size({side, side});
      const Floats x = RandomFloats(side * side * channels);
      const ImageArgs image = {1, side, side, x.data()};
      ExpectSameBits(
          size.height * size.width * channels,
          [&](const Executor& executor, float* y) {
            ImageArgs args = image;
            args.y = y;
            pooling.Run(args, executor);
          },
          1);
    }
  }
}

TEST(OnThreads, RecurrentLayers) {
  constexpr int64_t kHidden = 140;
  const Floats w = RandomFloats(8 * kHidden * kHidden);
  for (const RecurrentCell cell : {RecurrentCell::kLstm, RecurrentCell::kGru}) {
    const Recurrent layer({cell, kHidden, kHidden, Direction::kBidirectional});
    ExpectSameBits(3 * 2 * 4 * kHidden, [&](const Executor& executor,
                                            float* y) {
      const RecurrentWeights weights =
          layer.Pack(w.data(), w.data(), nullptr, nullptr, executor);
      layer.Run(
          {.steps = 3, .batch = 4, .weights = &weights, .x = w.data(), .y = y},
          executor);
    });
  }
}

// `text` makes y of x, the weights w, k (a kernel) and u (one column).
void ExpectSameGraph(const std::string& text, const Shape& shape,
                     int regions = 0) {
  SCOPED_TRACE(text);
  const Buffer x = BufferBuilder(kF32, shape).Random(-1, 1).Build();
  const int64_t width = shape[shape.rank() - 1];
  Shape dynamic = shape;
  dynamic[0] = kDynamic;
  Graph graph;
  graph.Input("x", dynamic);
  graph.Adopt("w", BufferBuilder(kF32, {width, 72}).Random(-1, 1, 2).Build());
  graph.Adopt("u", BufferBuilder(kF32, {width, 1}).Random(-1, 1, 3).Build());
  graph.Adopt("k",
              BufferBuilder(kF32, {16, 16, 3, 3}).Random(-1, 1, 4).Build());
  graph.Define(text);
  graph.Output("y");
  const Program program = graph.Compile();
  const Shape result = program.output_types({x})[0].shape;
  ExpectSameBits(
      result.elements(),
      [&](const Executor& executor, float* y) {
        EXPECT_EQ(program.Run({x}, {{y, kF32, result}}, executor).message(),
                  "");
      },
      regions);
}

TEST(OnThreads, EachKindOfStage) {
  ExpectSameGraph("y = gelu(x) * tanh(x)", {20001}, 1);
  ExpectSameGraph("y = softmax(x) + softmax(-x)", {3, 131, 70}, 1);
  ExpectSameGraph("y = reduce_sum(tanh(x), [0])", {200, 300});
  ExpectSameGraph("y = transpose(x)", {800, 700}, 1);
  ExpectSameGraph("y = trilu(x)", {800, 700}, 1);
  ExpectSameGraph("y = causal_softmax(x)", {2, 190, 190}, 1);
  ExpectSameGraph(
      "y = rope(x, reduce_max(slice(x, 2, 0, 32), [1], false), "
      "reduce_min(slice(x, 2, 0, 32), [1], false))",
      {150, 8, 64});
  ExpectSameGraph("y = gather(w, cast(abs(x) * 49, i64))", {100, 50});
  ExpectSameGraph(
      "i = cast(x * 99, i64); y = cast(reduce_sum(i * i / 3 - i, [1]), f32)",
      {2100, 70});
  ExpectSameGraph("y = attention(x, x, x)", {3, 100, 16}, 1);
  ExpectSameGraph("y = max_pool(erf(conv(x, k)), kernel_shape = [2, 2])",
                  {1, 16, 30, 30});
  ExpectSameGraph("y = conv(x, k * reduce_max(x))", {1, 16, 30, 30});
}

TEST(OnThreads, ProductsOfOneInputAreOneRegion) {
  ExpectSameGraph("y = silu(matmul(x, w)) * matmul(x, w * 2)", {250, 64}, 1);
  ExpectSameGraph(
      "y = silu(matmul(x, w, weights = q4_0, compute = i8)) * matmul(x, -w, "
      "weights = q4_0, compute = i8) + "
      "matmul(x, w, weights = q8_0, compute = i8) + matmul(x, w * 3)",
      {270, 64}, 1);
}

TEST(OnThreads, AProductMayReadAnyOfItsSiblings) {
  ExpectSameGraph("y = tanh(matmul(x, u)) * matmul(x, w)", {250, 64});
  std::string sum = "y = matmul(x, w)";
  for (int i = 2; i < 12; ++i) sum += Concat(" + matmul(x, w * ", i, ")");
  ExpectSameGraph(sum, {40, 64});
}

// The interpreter needs scratch for one so long.
TEST(OnThreads, ALongEpilogue) {
  std::string sum = "y = p";
  for (int i = 2; i < 14; ++i) sum += Concat(" + gelu(p * ", i, ")");
  ExpectSameGraph("p = matmul(x, w);" + sum, {40, 256}, 1);
  ExpectSameGraph("p = conv(x, k);" + sum, {1, 16, 18, 18});
}

TEST(OnThreads, CompilePacksTheWeights) {
  const Buffer x = BufferBuilder(kF32, {400, 400}).Random(-1, 1).Build();
  Graph graph;
  graph.Input("x", {1, 400});
  graph.Constant("w", x);
  graph.Define("y = matmul(x, w)");
  graph.Output("y");
  ExpectSameBits(
      400,
      [&](const Executor& executor, float* y) {
        EXPECT_TRUE(
            graph.Compile(executor)
                .Run({{x.data(), kF32, {1, 400}}}, {{y, kF32, {1, 400}}})
                .ok());
      },
      1);
}

}  // namespace
}  // namespace jitkern::test
