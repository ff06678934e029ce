// Inputs that other libraries have got wrong.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "jit/quant/formats.h"
#include "tests/ops/quant/weights.h"
#include "tests/support/flags.h"
#include "tests/support/guarded.h"

namespace jitkern::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;

std::vector<float> Multiply(const Gemm& gemm, const PackedWeights& w,
                            const std::vector<float>& a) {
  const int64_t m = std::ssize(a) / w.k();
  std::vector<float> c(m * w.n());
  gemm.Run({.m = m, .a = a.data(), .packed = &w, .c = c.data()});
  return c;
}

TEST(QuantizedValues, EachRowHasItsOwnScale) {
  const Gemm gemm(
      {.n = 1, .k = 3, .weights = DType::kI8, .compute = Compute::kI8});
  const std::vector<float> c =
      Multiply(gemm, gemm.Pack(std::vector<float>(3, 1).data()),
               {0, 0, 0, 1, -1, 0.5, 1e6, 0, 0, INFINITY, 0, 0});
  EXPECT_EQ(c[0], 0);
  EXPECT_NEAR(c[1], 0.5, 0.005);
  EXPECT_FLOAT_EQ(c[2], 1e6);
  EXPECT_FALSE(std::isfinite(c[3]));
}

TEST(QuantizedValues, NoBlockSumIsKeptInHalfPrecision) {
  std::vector<uint8_t> block(144, 0x11);
  const uint8_t factors[] = {0, 0x3c, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1};
  std::ranges::copy(factors, block.begin());
  const Gemm gemm({.n = 1,
                   .k = 256,
                   .format = WeightFormat::kQ4_K,
                   .compute = Compute::kI8});
  EXPECT_THAT(Multiply(gemm, gemm.PackBlocks(block.data(), block.size()),
                       std::vector<float>(256, 3000)),
              ElementsAre(FloatNear(768000, 1)));
}

TEST(QuantizedValues, TheNibblesOfAByteAreHalfABlockApart) {
  std::vector<uint8_t> block(18, 0x88);
  block[0] = 0, block[1] = 0x38, block[2] = 0xf1;
  std::vector<float> row(32), right(32);
  right[0] = -3.5, right[16] = 3.5;
  Gemm({.n = 1, .k = 32, .format = WeightFormat::kQ4_0})
      .PackBlocks(block.data(), 18)
      .ReadRow(0, row.data());
  EXPECT_EQ(row, right);
}

TEST(QuantizedValues, APartialGroupHasItsZeroPoint) {
  const std::vector<uint8_t> codes(2 * 3 * 8, 0x77);
  const std::vector<float> scales(6, 1);
  const uint8_t zero_points[] = {0x21, 0x03, 0x54, 0x06};
  for (const Compute compute : {Compute::kF32, Compute::kI8}) {
    const Gemm gemm({.n = 2,
                     .k = 40,
                     .format = WeightFormat::kGroups4,
                     .compute = compute,
                     .group_size = 16,
                     .zero_points = true});
    const PackedWeights w = gemm.PackGroups(
        {codes.data(), DType::kU8, {2, 3, 8}},
        {scales.data(), DType::kF32, {6}}, {zero_points, DType::kU8, {2, 2}});
    EXPECT_THAT(Multiply(gemm, w, std::vector<float>(40, 1)),
                ElementsAre(FloatNear(208, 1e-4), FloatNear(88, 1e-4)));
  }
}

TEST(QuantizedValues, ARowsMagnitudeOrFaultStaysInThatRow) {
  std::mt19937 random(Seed());
  for (GemmDesc desc : AllFormats()) {
    SCOPED_TRACE(FormatName(desc));
    constexpr int kN = 19, kK = 256;
    desc.n = kN, desc.k = kK, desc.compute = Compute::kI8;
    const float factors[] = {1, 0x1p80F, 0x1p-80F, 0, 1e-40F, 1, 1};
    std::vector<float> a(std::size(factors) * kK);
    for (size_t i = 0; i < a.size(); ++i) {
      a[i] = i < kK ? std::normal_distribution<float>()(random)
                    : a[i % kK] * factors[i / kK];
    }
    a[5 * kK + 77] = NAN, a[6 * kK + 200] = -INFINITY;
    const std::vector<float> c =
        Multiply(Gemm(desc), Weights(desc, random).Pack(), a);
    for (int i = 0; i < kN; ++i) {
      EXPECT_TRUE(std::isfinite(c[i]));
      EXPECT_EQ(c[kN + i], c[i] * factors[1]);
      EXPECT_EQ(c[2 * kN + i], c[i] * factors[2]);
      EXPECT_EQ(c[3 * kN + i], 0);
      EXPECT_NEAR(c[4 * kN + i], 0, 1e-34);
      EXPECT_TRUE(std::isnan(c[5 * kN + i]));
      EXPECT_FALSE(std::isfinite(c[6 * kN + i]));
    }
  }
}

TEST(QuantizedValues, ALongRowDoesNotWrap) {
  constexpr int kK = 300000;
  const Gemm gemm({.n = 1,
                   .k = kK,
                   .transpose_b = true,
                   .weights = DType::kI8,
                   .compute = Compute::kI8});
  const std::vector<float> ones(kK, 1);
  EXPECT_THAT(Multiply(gemm, gemm.Pack(ones.data()), ones),
              ElementsAre(FloatNear(kK, 1)));
}

TEST(QuantizedValues, TinyBlocksRoundToZeros) {
  for (const auto format : {WeightFormat::kQ8_0, WeightFormat::kQ4_0}) {
    for (const float tiny : {0.0F, 1e-38F}) {
      std::vector<float> row(32, tiny);
      Gemm({.n = 1, .k = 32, .format = format})
          .Pack(row.data())
          .ReadRow(0, row.data());
      EXPECT_THAT(row, Each(0));
    }
  }
}

// Whatever they decode to, every element of C is written, and nothing else is.
TEST(QuantizedValues, ArbitraryBytesAreBlocks) {
  std::mt19937 random(Seed());
  for (const BlockFormat& row : BlockFormats()) {
    for (const Compute compute : {Compute::kF32, Compute::kI8}) {
      const Gemm gemm(
          {.n = 21, .k = 256, .format = row.format, .compute = compute});
      const Guarded<uint8_t> bytes(21 * 256 / row.layout.block *
                                   row.block_bytes);
      std::ranges::generate(bytes, std::ref(random));
      const PackedWeights w = gemm.PackBlocks(bytes.data(), bytes.size());
      constexpr float kUnwritten = 12345;
      const Guarded<float> a(std::vector<float>(2 * 256, 1)),
          c(std::vector<float>(2 * 21, kUnwritten));
      gemm.Run({.m = 2, .a = a.data(), .packed = &w, .c = c.data()});
      EXPECT_THAT(c.values(), Each(testing::Ne(kUnwritten)));
    }
  }
}

}  // namespace
}  // namespace jitkern::test
