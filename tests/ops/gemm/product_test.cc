// What Gemm computes, on seeded random descriptions and shapes.
#include <random>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "jitkern/gemm.h"
#include "jitkern/runtime.h"
#include "ops/gemm/products.h"
#include "tests/ops/gemm/trial.h"
#include "tests/support/allocations.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST(Gemm, IsAccurateAndStaysInItsBuffers) {
  std::mt19937 random(Seed());
  for (int64_t i = 0; i < CaseCount(Quick() ? 250 : 2000); ++i) {
    GemmTrial trial(DrawCase(random));
    trial.Run();
    ASSERT_TRUE(trial.IsAccurate());
  }
}

TEST(Gemm, ReproducibleIsOneChainOfFmas) {
  std::mt19937 random(Seed());
  for (int64_t i = 0; i < CaseCount(Quick() ? 50 : 500); ++i) {
    GemmCase c = DrawCase(random);
    c.desc.reproducible = true;
    if (c.desc.activation != kVRelu) c.desc.activation = kVIdentity;
    GemmTrial trial(c);
    trial.Run(Backwards(1 + i % 4));
    ASSERT_TRUE(trial.IsTheFmaChain());
  }
}

TEST(Gemm, ThreadCountChangesNoBit) {
  std::mt19937 random(Seed());
  for (int64_t i = 0; i < CaseCount(Quick() ? 4 : 40); ++i) {
    GemmCase c = DrawCase(random);
    // Enough work to be worth sharing out.
    c.k = 200 + c.k / 4;
    (i % 2 == 0 ? c.m : c.n) += 100;
    c.n += 4096 / (c.m + 8);
    c.desc.n = c.desc.k = kDynamic;
    GemmTrial trial(c);
    const std::vector<uint32_t> alone = trial.Run();
    for (const int threads : {2, 3, 64}) {
      ASSERT_EQ(trial.Run(Backwards(threads)), alone) << Describe(c);
    }
  }
}

// Dot products take rows four at a time, and threads change which four.
TEST(Gemm, ThreadCountChangesNoBitOfADotProduct) {
  for (const int64_t n : {1, 3, 5}) {
    for (const bool transpose_b : {false, true}) {
      GemmTrial trial({.desc = {.n = n, .k = 4097, .transpose_b = transpose_b},
                       .m = n < 5 ? 17 : 11,
                       .n = n,
                       .k = 4097});
      const std::vector<uint32_t> alone = trial.Run();
      EXPECT_EQ(trial.Run(Backwards(2)), alone) << n;
      EXPECT_EQ(trial.Run(Backwards(3)), alone) << n;
    }
  }
}

TEST(Gemm, IsAccurateWhereATransposedAIsCopied) {
  for (const int64_t m : {1, 5, 100}) {
    for (const bool packed : {false, true}) {
      GemmTrial trial({.desc = {.n = 150, .k = 210, .transpose_a = true},
                       .m = m,
                       .n = 150,
                       .k = 210,
                       .padding = 512 - m,
                       .packed = packed});
      trial.Run();
      EXPECT_TRUE(trial.IsAccurate());
    }
  }
}

// Its last two strips share the columns that are left.
TEST(Gemm, OneRowIsAccurateAtEveryWidth) {
  for (int64_t n = 1; n <= 260; ++n) {
    GemmTrial trial({.desc = {.n = n, .k = 9, .bias = true},
                     .m = 1,
                     .n = n,
                     .k = 9,
                     .packed = true});
    trial.Run();
    ASSERT_TRUE(trial.IsAccurate());
  }
}

TEST(Gemm, SplitsOneRowOverRealThreads) {
  int tasks = 0;
  const Executor threads(4, [&](int count, const Executor::Task& task) {
    tasks = count;
    std::vector<std::jthread> workers(count);
    for (int i = 0; i < count; ++i) workers[i] = std::jthread(task, i);
  });
  GemmTrial trial({.desc = {.n = 1000, .k = 200, .activation = kVGelu},
                   .m = 1,
                   .n = 1000,
                   .k = 200,
                   .packed = true});
  trial.Run(threads);
  EXPECT_EQ(tasks, 4);
  EXPECT_TRUE(trial.IsAccurate());
}

TEST(Gemm, OnlyTheConstructorGeneratesCode) {
  const int64_t at_start = Stats().kernels_generated;
  const Gemm gemm({.n = kDynamic, .k = kDynamic, .activation = kVRelu});
  const int64_t constructed = Stats().kernels_generated;
  const bool generates = ActiveIsa() != Isa::kScalar &&
                         OptionsFromEnvironment().code_budget_mib > 0;
  EXPECT_EQ(constructed > at_start, generates);
  const std::vector<float> ones(400, 1);
  for (int64_t size = 1; size <= 20; ++size) {
    std::vector<float> c(size * size);
    gemm.Run({.m = size,
              .n = size,
              .k = size,
              .a = ones.data(),
              .b = ones.data(),
              .c = c.data()});
    EXPECT_THAT(c, Each(size));
  }
  EXPECT_EQ(Stats().kernels_generated, constructed);
}

TEST(Gemm, RunAllocatesNothing) {
  const Gemm gemm(
      {.n = 64, .k = 64, .transpose_b = true, .beta = 1, .activation = kVTanh});
  const std::vector<float> ones(128 * 64, 1);
  std::vector<float> c(128 * 64);
  const GemmArgs args = {
      .m = 128, .a = ones.data(), .b = ones.data(), .c = c.data()};
  const Executor two = Backwards(2);
  EXPECT_EQ(CountAllocations([&] {
              gemm.Run(args);
              gemm.Run(args, two);
            }),
            0);
  EXPECT_THAT(c, Each(1));
}

TEST(Gemm, HeadsInterleaveInTheRowsOfC) {
  const float a[] = {1, 2, 10, 20};
  const float b[] = {3, 4};
  float c[8] = {};
  Gemm({.n = 2, .k = 1})
      .Run({.m = 2,
            .a = a,
            .b = b,
            .c = c,
            .ldc = 4,
            .batch = 2,
            .stride_a = 2,
            .stride_c = 2});
  EXPECT_THAT(c, ElementsAre(3, 4, 30, 40, 6, 8, 60, 80));
}

TEST(Gemm, EmptyProductsNeedNoPointers) {
  const Gemm gemm({.n = kDynamic, .k = kDynamic, .bias = true});
  gemm.Run({.m = 0, .n = 3, .k = 3});
  gemm.Run({.m = 3, .n = 0, .k = 3});
  gemm.Run({.m = 3, .n = 3, .k = 3, .batch = 0});
  const float bias[] = {5, 6};
  float c[4];
  gemm.Run({.m = 2,
            .n = 2,
            .k = 0,
            .lda = INT64_MAX,
            .ldb = INT64_MAX,
            .bias = bias,
            .c = c});
  EXPECT_THAT(c, ElementsAre(5, 6, 5, 6));
}

TEST(Gemm, ABlockEpilogueSeesEachElementOnce) {
  constexpr int64_t kM = 70, kN = 150, kK = 50;
  const std::vector<float> ones(kN * kK, 1);
  const auto add_place = [](const SummedBlock& block) {
    for (int64_t i = 0; i < block.rows; ++i) {
      for (int64_t j = 0; j < block.columns; ++j) {
        block.c[i * kN + j] +=
            block.sums[i * block.ld_sums + j] +
            static_cast<float>((block.row + i) * kN + block.column + j);
      }
    }
  };
  std::vector<float> c(kM * kN, -kK);
  const internal::GemmEngine engine({.n = kN, .k = kK}, kTinyCaches);
  internal::GemmCall call(
      engine, {{.m = kM, .a = ones.data(), .b = ones.data(), .c = c.data()}});
  call.epilogue = EpilogueOf(add_place);
  call.epilogue.reads_c = true;
  internal::RunProducts({&call, 1}, Backwards(2));
  for (int i = 0; i < kM * kN; ++i) ASSERT_EQ(c[i], i);
}

}  // namespace
}  // namespace jitkern::test
