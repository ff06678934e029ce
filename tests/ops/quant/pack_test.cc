// What packing keeps, read back by rows.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "jit/base/narrow_float.h"
#include "jit/quant/formats.h"
#include "tests/ops/gemm/trial.h"
#include "tests/ops/quant/weights.h"
#include "tests/support/errors.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

std::vector<float> Rows(const PackedWeights& w) {
  const Guarded<float> rows(w.n() * w.k());
  for (int64_t row = 0; row < w.n(); ++row)
    w.ReadRow(row, rows.data() + row * w.k());
  return rows.values();
}

TEST(QuantizedPack, KeepsEveryWeight) {
  std::mt19937 random(Seed());
  for (GemmDesc desc : AllFormats()) {
    for (const Compute compute : {Compute::kF32, Compute::kI8}) {
      desc.n = Quick() ? 3 : 35,
      desc.k = RoundUp<int64_t>(301, DepthStep(desc)), desc.compute = compute;
      const Weights weights(desc, random);
      const PackedWeights packed = weights.Pack();
      EXPECT_EQ(packed.format(), desc.format);
      const std::vector<float> rows = Rows(packed);
      for (int64_t i = 0; i < std::ssize(rows); ++i) {
        ASSERT_EQ(rows[i], weights.at(i / desc.k, i % desc.k))
            << FormatName(desc) << " at " << i;
      }
    }
  }
}

TEST(QuantizedPack, GivesAnyBlocksBack) {
  std::mt19937 random(Seed());
  for (const BlockFormat& row : BlockFormats()) {
    const int64_t n = Quick() ? 19 : 1 + random() % 300;
    const Guarded<uint8_t> file(n * 512 / row.layout.block * row.block_bytes);
    std::ranges::generate(file, std::ref(random));
    const size_t bytes = file.values().size();
    const PackedWeights packed = Gemm({.n = n, .k = 512, .format = row.format})
                                     .PackBlocks(file.data(), bytes);
    const Guarded<uint8_t> back(static_cast<int64_t>(bytes));
    packed.ReadBlocks(back.data(), bytes);
    EXPECT_TRUE(back.values() == file.values()) << row.layout.name;
    EXPECT_TRUE(Refuses([&] { packed.ReadBlocks(back.data(), bytes - 1); },
                        {"ReadBlocks", "bytes"}));
  }
  EXPECT_TRUE(
      Refuses([] { PackedWeights().ReadBlocks(nullptr, 0); }, {"Plain"}));
}

TEST(QuantizedPack, TakesLittleMoreThanTheFile) {
  for (const BlockFormat& row : BlockFormats()) {
    const std::vector<char> file(64 * 256 / row.layout.block * row.block_bytes);
    const size_t bytes = Gemm({.n = 64, .k = 256, .format = row.format})
                             .PackBlocks(file.data(), file.size())
                             .bytes();
    EXPECT_GE(bytes, file.size());
    EXPECT_LE(bytes, file.size() * 106 / 100) << row.layout.name;
  }
}

// From each type and order of source, into each storage that takes numbers.
TEST(QuantizedPack, RoundsToTheNearestStepOnAnyThreads) {
  struct Rounding {
    GemmDesc desc;
    int64_t group;  // 0 for a row
    double steps;   // in its largest magnitude
  };
  const Rounding roundings[] = {
      {{.format = WeightFormat::kQ8_0}, 32, 127},
      {{.format = WeightFormat::kQ4_0}, 32, 8},
      {{.weights = DType::kI8}, 0, 127},
      {{.weights = DType::kI8, .compute = Compute::kI8}, 0, 127},
      {{.weights = DType::kBF16}, 1, 128},
      {{.weights = DType::kF16}, 1, 1024},
      {{}, 1, 1 << 23}};
  std::mt19937 random(Seed());
  for (auto [desc, group, steps] : roundings) {
    for (const DType type :
         {DType::kF32, DType::kF64, DType::kF16, DType::kBF16}) {
      const int64_t n = desc.n = Quick() ? 19 : 300 + random() % 40;
      const int64_t k = desc.k = group == 32 ? 448 : 441;
      desc.transpose_b = random() % 2 == 0;
      const GuardedBytes b(n * k * ElementBytes(type), Guard::kAfter);
      for (int64_t i = 0; i < n * k; ++i) {
        NarrowElement(std::normal_distribution<double>()(random), b.data(),
                      type, i);
      }
      const ConstTensor tensor(b.data(), type,
                               desc.transpose_b ? Shape{n, k} : Shape{k, n});
      const std::vector<float> rows = Rows(Gemm(desc).Pack(tensor));
      EXPECT_TRUE(Rows(Gemm(desc).Pack(tensor, Backwards(3))) == rows);
      const auto given = [&, transposed = desc.transpose_b](int64_t i) {
        return ElementAt(b.data(), type, transposed ? i : i % k * n + i / k);
      };
      const int64_t size = group == 0 ? k : group;
      for (int64_t first = 0; first < n * k; first += size) {
        double largest = 0x1p-14;
        for (int64_t i = first; i < first + size; ++i)
          largest = std::max(largest, std::abs(given(i)));
        for (int64_t i = first; i < first + size; ++i) {
          // Q4_0 has no code for what lies opposite its extreme.
          const double error =
              steps == 8 && std::abs(given(i)) > largest * 15 / 16.01 ? 1.005
                                                                      : 0.501;
          ASSERT_NEAR(rows[i], given(i), error * largest / steps)
              << steps << " at " << i;
        }
      }
    }
  }
}

// A row of ones has the largest codes, whose 16-bit sums would saturate first.
TEST(QuantizedPack, Pairs8KeepsEveryPairOfProductsWithin16Bits) {
  constexpr int64_t kRows = 9;
  constexpr int64_t kColumns = 40;
  constexpr int64_t kDepth = 64;
  const Gemm gemm({.n = kColumns,
                   .k = kDepth,
                   .transpose_b = true,
                   .format = WeightFormat::kPairs8,
                   .compute = Compute::kI8});
  std::mt19937 random(Seed());
  for (const float size : {1.0F, 1e-5F}) {
    std::vector<float> b(kColumns * kDepth);
    for (int64_t i = 0; i < std::ssize(b); ++i) {
      const auto mean = static_cast<float>(i / kDepth % 5 - 2) / 2;
      b[i] =
          size * (mean + std::uniform_real_distribution<float>(-1, 1)(random));
    }
    const PackedWeights packed = gemm.Pack(b.data());
    const std::vector<float> rounded = Rows(packed);
    const std::vector<float> a(kRows * kDepth, 1);
    std::vector<float> c(kRows * kColumns);
    gemm.Run({.m = kRows, .a = a.data(), .packed = &packed, .c = c.data()});
    for (int64_t column = 0; column < kColumns; ++column) {
      double sum = 0;
      for (int64_t i = column * kDepth; i < (column + 1) * kDepth; ++i) {
        ASSERT_NEAR(rounded[i], b[i], size * 0.013 + 0x1p-25);
        sum += rounded[i];
      }
      ASSERT_NEAR(c[column], sum, size * 1e-4);
    }
  }
}

TEST(QuantizedPack, RoundsADoubleOnlyOnce) {
  const double b[] = {2049 + 1e-9, 2051 - 1e-9};
  EXPECT_THAT(Rows(Gemm({.n = 2, .k = 1, .weights = DType::kF16})
                       .Pack({b, DType::kF64, {1, 2}})),
              testing::ElementsAre(2050, 2050));
}

}  // namespace
}  // namespace jitkern::test
