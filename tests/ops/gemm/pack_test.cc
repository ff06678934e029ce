// Narrow weights: what Pack stores, read back through a product.
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "jitkern/gemm.h"
#include "tests/support/errors.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

using testing::ElementsAre;
using testing::IsNan;

Gemm AnyShape(DType weights, bool transpose_b = false) {
  return Gemm({.n = kDynamic,
               .k = kDynamic,
               .transpose_b = transpose_b,
               .weights = weights});
}

// The k x n weights as the kernels see them.
std::vector<float> Unpack(const PackedWeights& w) {
  std::vector<float> identity(w.k() * w.k());
  for (int64_t i = 0; i < w.k(); ++i) identity[i * w.k() + i] = 1;
  std::vector<float> b(w.k() * w.n());
  AnyShape(w.dtype()).Run({.m = w.k(),
                           .n = w.n(),
                           .k = w.k(),
                           .a = identity.data(),
                           .packed = &w,
                           .c = b.data()});
  return b;
}

std::vector<float> RoundTrip(DType type, const std::vector<float>& b,
                             int64_t k = 1) {
  return Unpack(
      AnyShape(type).Pack({b.data(), DType::kF32, {k, std::ssize(b) / k}}));
}

TEST(Pack, KeepsEverySixteenBitFloat) {
  std::vector<uint16_t> all(1 << 16);
  for (int i = 0; i < 1 << 16; ++i) all[i] = i;
  for (const DType type : {DType::kF16, DType::kBF16}) {
    const std::vector<float> b =
        Unpack(AnyShape(type).Pack({all.data(), type, {1, 1 << 16}}));
    const int mantissa_bits = type == DType::kF16 ? 10 : 7;
    const int top = 0x7fff >> mantissa_bits;
    for (int bits = 0; bits < 1 << 16; bits += Quick() ? 37 : 1) {
      const int exponent = (bits & 0x7fff) >> mantissa_bits;
      const int mantissa = bits % (1 << mantissa_bits);
      double right =
          std::ldexp(mantissa + (exponent > 0 ? 1 << mantissa_bits : 0),
                     std::max(exponent, 1) - top / 2 - mantissa_bits);
      if (exponent == top) right = mantissa == 0 ? INFINITY : NAN;
      ASSERT_THAT(b[bits], testing::NanSensitiveFloatNear(
                               bits >> 15 ? -right : right, 0))
          << bits;
    }
  }
}

TEST(Pack, RoundsToNearestWithTiesToEven) {
  EXPECT_THAT(RoundTrip(DType::kF16, {2049, 2051, 2049.001, 65519, 0x1p-25,
                                      0x1.1p-25, 0x3p-25, -1e-30}),
              ElementsAre(2048, 2052, 2050, 65504, 0, 0x1p-24, 0x1p-23, 0));
  EXPECT_THAT(RoundTrip(DType::kBF16, {257, 259, 257.001, 511, -1e38}),
              ElementsAre(256, 260, 258, 512, -0x1.2cp126));
}

TEST(Pack, Int8IsWithinHalfAStepOfEachColumn) {
  constexpr int kN = 20, kK = 30;
  std::mt19937 random(Seed());
  std::vector<float> b(kK * kN);
  std::vector<float> largest(kN);
  for (int i = 0; i < kK * kN; ++i) {
    // Column 0 is all zeros, and the others differ in size.
    const int column = i % kN;
    b[i] = column == 0 ? 0
                       : std::ldexp(std::normal_distribution<float>()(random),
                                    10 * column - 100);
    largest[column] = std::max(largest[column], std::abs(b[i]));
  }
  const std::vector<float> stored = RoundTrip(DType::kI8, b, kK);
  for (int i = 0; i < kK * kN; ++i) {
    EXPECT_NEAR(stored[i], b[i], largest[i % kN] * (1.0 / 254 + FLT_EPSILON));
  }
  EXPECT_NEAR(RoundTrip(DType::kI8, {0x1p-149 * 190})[0], 0x1p-149 * 190,
              0x1p-149);
}

TEST(Pack, TakesInt8WithItsScales) {
  const int8_t b[] = {1, -128, 127, 4, 5, 6};  // n x k
  const float scales[] = {0.5, -2};
  const uint16_t f16_scales[] = {0x3800, 0xc000};
  const ConstTensor tensor(b, DType::kI8, {2, 3});
  const auto right = ElementsAre(0.5, -8, -64, -10, 63.5, -12);
  for (const DType type : {DType::kI8, DType::kF32, DType::kBF16}) {
    const Gemm gemm = AnyShape(type, true);
    EXPECT_THAT(Unpack(gemm.Pack(tensor, scales)), right);
    EXPECT_THAT(Unpack(gemm.Pack(tensor, {f16_scales, DType::kF16, {2, 1}})),
                right);
  }
}

TEST(Pack, KeepsNanAndInfinityOnlyInFloats) {
  for (const DType type : {DType::kF32, DType::kF16, DType::kBF16}) {
    EXPECT_THAT(RoundTrip(type, {NAN, -INFINITY, 1}),
                ElementsAre(IsNan(), -INFINITY, 1));
  }
  EXPECT_TRUE(Refuses(
      [] {
        RoundTrip(DType::kI8, {1, NAN});
      },
      {"n = 1", "nan", "i8"}));
  EXPECT_TRUE(Refuses(
      [] {
        RoundTrip(DType::kI8, {1, INFINITY}, 2);
      },
      {"k = 1", "inf"}));
}

TEST(Pack, RefusesWhatWouldOverflow) {
  EXPECT_TRUE(Refuses(
      [] {
        RoundTrip(DType::kF16, {0, -65520});
      },
      {"-65520", "f16"}));
  EXPECT_TRUE(Refuses([] { RoundTrip(DType::kBF16, {FLT_MAX}); },
                      {"e+38", "range", "bf16"}));
}

TEST(Pack, Int8KeepsTheLargestFloats) {
  for (float largest = FLT_MAX; largest > 0x1.ffffp127F;
       largest = std::nextafter(largest, 0.0F)) {
    EXPECT_NEAR(RoundTrip(DType::kI8, {-largest})[0], -largest, largest * 1e-6);
  }
  const int8_t b[] = {1, -128};
  const float scales[] = {3e36F, 3e36F};
  EXPECT_TRUE(Refuses(
      [&] {
        AnyShape(DType::kI8).Pack({b, DType::kI8, {1, 2}}, scales);
      },
      {"n = 1", "range", "f32"}));
}

TEST(Pack, OutlivesItsGemmAndItsSource) {
  const PackedWeights w = Gemm({.n = 2, .k = 1, .weights = DType::kF16})
                              .Pack(std::vector<float>{3, 4}.data());
  EXPECT_THAT(Unpack(w), ElementsAre(3, 4));
  EXPECT_EQ(w.bytes(), 16 * sizeof(uint16_t));
}

}  // namespace
}  // namespace jitkern::test
