// Weights in the caller's memory, and the experts of a layer.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include "jitkern/buffer.h"
#include "jitkern/gemm.h"
#include "tests/support/dice.h"
#include "tests/support/errors.h"
#include "tests/support/executors.h"
#include "tests/support/flags.h"
#include "tests/support/guarded.h"

namespace jitkern::test {
namespace {

GemmDesc DrawDesc(Dice& dice) {
  GemmDesc desc = dice.Pick<GemmDesc>(
      {{},
       {.weights = DType::kF16},
       {.weights = DType::kI8},
       {.weights = DType::kI8, .compute = Compute::kI8},
       {.format = WeightFormat::kQ8_0},
       {.format = WeightFormat::kQ4_0, .compute = Compute::kI8}});
  desc.n = dice.Between(1, 150);
  desc.k = 32 * dice.Between(1, 4);
  return desc;
}

TEST(PackedMemory, HoldsAllThatAProductReads) {
  Dice dice(Seed());
  for (int64_t i = 0; i < CaseCount(Quick() ? 8 : 60); ++i) {
    const Gemm gemm(DrawDesc(dice));
    const int64_t n = gemm.desc().n;
    const std::vector<float> b = dice.Floats(n * gemm.desc().k);
    const size_t bytes = gemm.packed_bytes();
    Buffer memory = BufferBuilder(DType::kU8, {static_cast<int64_t>(bytes) + 1})
                        .Fill(0xff)
                        .Build();
    const auto multiply = [&](const PackedWeights& packed) {
      std::vector<float> c(n);
      gemm.Run({.m = 1, .a = b.data(), .packed = &packed, .c = c.data()});
      return c;
    };
    const PackedWeights owner = gemm.Pack(b.data());
    const PackedWeights view =
        gemm.Pack(b.data(), 0, {}, {memory.data(), bytes});
    EXPECT_EQ(owner.bytes(), bytes);
    EXPECT_EQ(multiply(view), multiply(owner));
    EXPECT_EQ(memory.data<uint8_t>()[bytes], 0xff);
    std::fill_n(memory.data<uint8_t>(), bytes, 0);
    EXPECT_THAT(multiply(view), testing::Each(0));
  }
}

TEST(PackedMemory, MustSuit) {
  const Gemm gemm({.n = 16, .k = 32, .format = WeightFormat::kQ8_0});
  const std::vector<char> blocks(16 * 34);
  alignas(PackedMemory::kAlignment) char memory[1024] = {};
  const auto pack = [&](void* data, size_t bytes) {
    return [&, data, bytes] {
      gemm.PackBlocks(blocks.data(), blocks.size(), {}, {data, bytes});
    };
  };
  EXPECT_TRUE(Refuses(pack(memory, 543), {"543 bytes", "take 544"}));
  EXPECT_TRUE(Refuses(pack(memory + 32, 544), {"aligned to 64"}));
  EXPECT_TRUE(Refuses(
      [&] {
        gemm.PackBlocks(memory + 400, 544, {}, {memory, 544});
      },
      {"memory overlaps"}));
  EXPECT_TRUE(Refuses(pack(nullptr, 544), {"memory is null"}));
  EXPECT_TRUE(Refuses([] { Gemm({.n = kDynamic, .k = 1}).packed_bytes(); },
                      {"kDynamic"}));
}

TEST(Experts, GiveTheBitsOfARunForEach) {
  Dice dice(Seed());
  for (int64_t i = 0; i < CaseCount(Quick() ? 6 : 60); ++i) {
    GemmDesc desc = DrawDesc(dice);
    desc.bias = dice.OneIn(2), desc.residual = dice.OneIn(2),
    desc.gated = dice.OneIn(3);
    desc.activation = dice.Pick({kVIdentity, kVSilu});
    const Gemm gemm(desc);
    std::vector<PackedWeights> weights;
    for (int j = 0; j < 3; ++j)
      weights.push_back(gemm.Pack(dice.Floats(desc.n * desc.k).data()));
    const std::vector<float> biases = dice.Floats(desc.n + 5);
    std::vector<Expert> experts(dice.Between(1, 5));
    int64_t m = 0;
    for (Expert& expert : experts) {
      expert = {dice.Pick({0, 1, 2, 5, 40, Quick() ? 9 : 200}),
                &weights[dice.Between(0, 2)]};
      if (desc.bias) expert.bias = &biases[dice.Between(0, 5)];
      if (desc.gated) expert.gate = &weights[dice.Between(0, 2)];
      m += expert.rows;
    }
    const std::vector<float> a = dice.Floats(m * desc.k);
    const std::vector<float> residual = dice.Floats(m * desc.n);
    std::vector<float> apart(m * desc.n);
    for (int64_t row = 0; const Expert& expert : experts) {
      gemm.Run(
          {.m = expert.rows,
           .a = a.data() + row * desc.k,
           .packed = expert.packed,
           .bias = expert.bias,
           .residual = desc.residual ? residual.data() + row * desc.n : nullptr,
           .c = apart.data() + row * desc.n,
           .gate = expert.gate});
      row += expert.rows;
    }
    std::vector<float> together(m * desc.n);
    GemmArgs args = {.m = m,
                     .a = a.data(),
                     .residual = desc.residual ? residual.data() : nullptr,
                     .c = together.data()};
    std::vector<char> workspace(gemm.workspace_size(args));
    args.workspace = workspace.data(), args.workspace_bytes = workspace.size();
    const Executor executor = Backwards(static_cast<int>(dice.Between(1, 9)));
    gemm.RunExperts(args, experts, executor);
    ASSERT_EQ(together, apart) << "case " << i;
  }
}

TEST(Experts, TakeRoutedRowsInAnyOrder) {
  Dice dice(Seed());
  for (int64_t i = 0; i < CaseCount(Quick() ? 6 : 60); ++i) {
    GemmDesc desc = DrawDesc(dice);
    desc.residual = dice.OneIn(3), desc.gated = dice.OneIn(3);
    desc.beta = dice.OneIn(4) ? 2 : 0, desc.reproducible = true;
    const Gemm gemm(desc);
    std::vector<PackedWeights> weights(dice.Between(1, 5));
    std::vector<Expert> experts;
    for (PackedWeights& own : weights) {
      own = gemm.Pack(dice.Floats(desc.n * desc.k).data());
      experts.push_back(
          {.packed = &own, .gate = desc.gated ? weights.data() : nullptr});
    }
    const int64_t repeats = dice.Between(1, 3);
    const int64_t m = repeats * dice.Pick({1, 2, 7, Quick() ? 9 : 150});
    const Guarded<float> a(m / repeats * desc.k);
    std::ranges::copy(dice.Floats(m / repeats * desc.k), a.data());
    const std::vector<float> residual = dice.Floats(m * desc.n);
    std::vector<float> apart = dice.Floats(m * desc.n);
    std::vector<float> together = apart;
    std::vector<int32_t> choices(m);
    for (int64_t row = 0; row < m; ++row) {
      choices[row] = static_cast<int>(dice.Between(0, std::ssize(experts) - 1));
      gemm.Run({.m = 1,
                .a = a.data() + row / repeats * desc.k,
                .packed = experts[choices[row]].packed,
                .residual = desc.residual ? &residual[row * desc.n] : nullptr,
                .c = &apart[row * desc.n],
                .gate = experts[choices[row]].gate});
    }
    GemmArgs args = {.m = m,
                     .a = a.data(),
                     .residual = desc.residual ? residual.data() : nullptr,
                     .c = together.data()};
    std::vector<char> workspace(gemm.routed_workspace_size(args));
    args.workspace = workspace.data(), args.workspace_bytes = workspace.size();
    gemm.RunRouted(args, experts, {choices.data(), repeats},
                   Backwards(static_cast<int>(dice.Between(1, 9))));
    ASSERT_EQ(together, apart) << "case " << i;
  }
}

TEST(Experts, RefuseABadRouting) {
  const Gemm gemm({.n = 1, .k = 1});
  const float ones[] = {1, 1};
  const int32_t choices[] = {0, 1};
  float c[2] = {};
  const PackedWeights packed = gemm.Pack(ones);
  const auto run = [&](Routing routing) {
    return [&, routing] {
      gemm.RunRouted({.m = 2, .a = ones, .c = c}, {{0, &packed}}, routing);
    };
  };
  EXPECT_TRUE(Refuses(run({choices}), {"index = 1"}));
  EXPECT_TRUE(Refuses(run({choices, 3}), {"repeats = 3"}));
  EXPECT_TRUE(Refuses(run({}), {"experts is null"}));
  EXPECT_THAT(c, testing::Each(0));
}

TEST(Experts, AreCheckedBeforeAnyIsRun) {
  const Gemm gemm({.n = 1, .k = 1});
  const float ones[] = {1, 1};
  float c[2] = {};
  const PackedWeights right = gemm.Pack(ones);
  const PackedWeights wrong = Gemm({.n = 2, .k = 1}).Pack(ones);
  GemmArgs args = {.m = 2, .a = ones, .c = c};
  const auto run = [&](const std::vector<Expert>& experts) {
    return [&, experts] { gemm.RunExperts(args, experts); };
  };
  EXPECT_TRUE(Refuses(run({{1, &right}}), {"1 rows", "m = 2"}));
  EXPECT_TRUE(Refuses(run({{1, &right}, {2, &right}}), {"rows = 2"}));
  EXPECT_TRUE(Refuses(run({{1, &right}, {1}}), {"packed is null"}));
  EXPECT_TRUE(Refuses(run({{1, &right}, {1, &wrong}}), {"n = 2", "expert 1"}));
  args.packed = &right;
  EXPECT_TRUE(Refuses(run({{2, &right}}), {"brings its own"}));
  EXPECT_THAT(c, testing::Each(0));
}

}  // namespace
}  // namespace jitkern::test
