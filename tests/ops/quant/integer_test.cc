// The exact integer product.
#include <gmock/gmock.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <vector>

#include "jit/base/narrow_float.h"
#include "tests/ops/gemm/trial.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

using testing::ElementsAre;

template <class T>
constexpr DType kTypeOf = std::is_signed_v<T> ? DType::kI8 : DType::kU8;

// A is m x k, and B is k x n. Each has a zero point for each line, or none.
template <class A, class B>
std::vector<int32_t> Multiply(int64_t k, std::vector<A> a, std::vector<B> b,
                              std::vector<A> a_zeros = {},
                              std::vector<B> b_zeros = {}) {
  const int64_t n = std::ssize(b) / k;
  const IntegerGemm gemm({.n = n, .k = k});
  const PackedWeights packed =
      gemm.Pack({b.data(), kTypeOf<B>, {k, n}},
                {b_zeros.data(), kTypeOf<B>, {std::ssize(b_zeros)}});
  IntegerGemmArgs args;
  args.m = std::ssize(a) / k, args.packed = &packed;
  args.codes = a.data(), args.code_type = kTypeOf<A>;
  args.zero_points = a_zeros.data(), args.zero_point_stride = 1;
  std::vector<int32_t> sums(args.m * n);
  args.sums = sums.data();
  gemm.Run(args);
  return sums;
}

TEST(IntegerGemm, NeverSaturates) {
  EXPECT_THAT((Multiply<uint8_t, int8_t>(2, {255, 255}, {127, 127})),
              ElementsAre(64770));
  const std::vector<int8_t> lowest(32, -128), minus_one(32, -1);
  EXPECT_THAT(Multiply(32, lowest, minus_one), ElementsAre(4096));
  EXPECT_THAT(Multiply(32, minus_one, lowest), ElementsAre(4096));
  // On each side of the range that takes 16-bit sums of pairs.
  for (const int8_t weight : {-65, -64, 64, 65}) {
    const std::vector<int8_t> weights(32, weight);
    EXPECT_THAT(Multiply(32, lowest, weights), ElementsAre(32 * -128 * weight));
    EXPECT_THAT(Multiply(32, std::vector<uint8_t>(32, 255), weights),
                ElementsAre(32 * 255 * weight));
  }
}

TEST(IntegerGemm, AddsWhatRarePairsLose) {
  constexpr int kM = 19, kN = 40;
  // On each side of the longest K whose pairs are listed.
  for (const int k : {256, 4096, 4098}) {
    std::vector<uint8_t> a(kM * k);  // high only where it meets a pair
    std::vector<int8_t> b(k * kN);
    std::vector<int32_t> right(kN);
    const auto set_pair = [&](int row, int column, int8_t x, int8_t y) {
      b[row * kN + column] = x, b[(row + 1) * kN + column] = y;
      for (int i = 0; i < kM; ++i) a[i * k + row] = a[i * k + row + 1] = 255;
      right[column] += 255 * (x + y);
    };
    set_pair(0, 0, 127, 2);
    set_pair(2, 1, 127, 1);
    set_pair(2, 15, -128, -1);
    set_pair(4, kN - 1, -128, -128);
    set_pair(k / 4 * 2 - 2, 17, 127, 126);
    set_pair(k / 4 * 2, 17, -127, -120);
    set_pair(k - 2, kN - 1, 127, 127);
    const std::vector<int32_t> sums = Multiply(k, a, b);
    for (int at = 0; at < kM * kN; ++at)
      ASSERT_EQ(sums[at], right[at % kN]) << k << " at " << at;
  }
}

TEST(IntegerGemm, TakesZeroPointsByRowAndByColumn) {
  EXPECT_THAT((Multiply<uint8_t, int8_t>(2, {200, 10, 5, 255},
                                         {-128, 3, 127, 4}, {128, 5}, {-1, 3})),
              ElementsAre(-24248, -118, 32000, 250));
}

TEST(IntegerGemm, IsExactWhereOnlyTheTotalFits) {
  constexpr int kK = 100001;
  const std::vector<uint8_t> highest(kK, 255);
  EXPECT_THAT((Multiply<uint8_t, uint8_t>(kK, highest, highest, {254}, {252})),
              ElementsAre(3 * kK));
}

TEST(IntegerGemm, IsExactOnAnyShape) {
  std::mt19937 random(Seed());
  const auto one_in = [&](int n) { return random() % n == 0; };
  const auto type = [&] { return one_in(2) ? DType::kI8 : DType::kU8; };
  const auto bytes = [&](int64_t count) {
    std::vector<uint8_t> drawn(count);
    std::ranges::generate(drawn, std::ref(random));
    return drawn;
  };
  for (int i = 0; i < CaseCount(Quick() ? 12 : 300); ++i) {
    const int64_t m = DrawExtent(random, 70), n = DrawExtent(random, 200),
                  k = DrawExtent(random, 600);
    const int64_t batch = one_in(4) ? 2 : 1;
    const GemmDesc desc = {
        .n = n, .k = k, .transpose_b = one_in(2), .transpose_a = one_in(4)};
    const DType a_type = type(), b_type = type();
    const int64_t by_row = one_in(2), by_column = one_in(2);
    std::vector<uint8_t> weights = bytes(n * k);
    if (one_in(2)) {  // ONNX's reduced range
      for (uint8_t& weight : weights) weight = weight % 129 - 64;
      // And a few outliers, whose pairs may saturate.
      for (int64_t left = random() % 3 * n * k / 64; left > 0; --left)
        weights[random() % weights.size()] = random();
      if (b_type == DType::kU8) {
        for (uint8_t& weight : weights) weight += 128;
      }
    }
    std::vector<uint8_t> codes = bytes(batch * m * k);
    if (one_in(2)) {  // few are high, so that longer lists are used
      for (uint8_t& code : codes) {
        if (!one_in(4)) code = code / 2 + (a_type == DType::kI8 ? 128 : 0);
      }
    }
    const Guarded<uint8_t> a(codes), b(weights);
    const Guarded<uint8_t> a_zeros(bytes(by_row ? batch * m : 1)),
        b_zeros(bytes(by_column ? n : 1));
    std::vector<float> a_scales(batch * m), b_scales(n);
    for (auto* scales : {&a_scales, &b_scales}) {
      for (float& scale : *scales)
        scale = static_cast<float>(random() % 100) / 999;
    }
    const IntegerGemm gemm(desc);
    const PackedWeights packed = gemm.Pack(
        {b.data(), b_type, desc.transpose_b ? Shape{n, k} : Shape{k, n}},
        {b_zeros.data(), b_type, {by_column ? n : 1}},
        {b_scales.data(), DType::kF32, {n}});
    const Guarded<int32_t> sums(batch * m * n);
    const Guarded<float> c(batch * m * n);
    IntegerGemmArgs args;
    args.m = m, args.packed = &packed, args.batch = batch;
    args.stride_a = m * k, args.stride_c = m * n;
    args.codes = a.data(), args.code_type = a_type;
    args.zero_points = a_zeros.data(), args.zero_point_stride = by_row;
    args.scales = a_scales.data(), args.scale_stride = 1;
    args.sums = sums.data();
    gemm.Run(args, Backwards(3));
    args.sums = nullptr, args.c = c.data();
    gemm.Run(args);
    if (n == 0) continue;
    std::vector<float> last(k);
    packed.ReadRow(n - 1, last.data());
    for (int64_t l = 0; l < k; ++l) {
      const double code = ElementAt(
          b.data(), b_type, desc.transpose_b ? (n - 1) * k + l : l * n + n - 1);
      const double zero =
          ElementAt(b_zeros.data(), b_type, (n - 1) * by_column);
      ASSERT_EQ(last[l], static_cast<float>(code - zero) * b_scales.back());
    }
    for (int64_t at = 0; at < batch * m * n; ++at) {
      const int64_t row = at / n, column = at % n;
      const double a_zero = ElementAt(a_zeros.data(), a_type, row * by_row);
      const double b_zero =
          ElementAt(b_zeros.data(), b_type, column * by_column);
      double right = 0;
      for (int64_t l = 0; l < k; ++l) {
        right +=
            (ElementAt(a.data(), a_type,
                       desc.transpose_a ? row / m * m * k + l * m + row % m
                                        : row * k + l) -
             a_zero) *
            (ElementAt(b.data(), b_type,
                       desc.transpose_b ? column * k + l : l * n + column) -
             b_zero);
      }
      ASSERT_EQ(sums[at], right) << m << "x" << n << "x" << k << " at " << at;
      right *= double{a_scales[row]} * b_scales[column];
      ASSERT_NEAR(c[at], right, 2 * FLT_EPSILON * std::abs(right));
    }
  }
}

}  // namespace
}  // namespace jitkern::test
