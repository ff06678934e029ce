#include <gmock/gmock.h>

#include <cmath>

#include "tests/helper/calls/operands.h"
#include "tests/support/errors.h"

namespace jitkern::test {
namespace {

using enum DType;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::Lt;

TEST(Buffer, HoldsARangeInEveryDType) {
  const auto range = [](DType dtype) {
    return BufferBuilder(dtype, {2}).Arange(1, -1).Build();
  };
  EXPECT_THAT(Elements<float>(range(kF32)), ElementsAre(1, 0));
  EXPECT_THAT(Elements<double>(range(kF64)), ElementsAre(1, 0));
  EXPECT_THAT(Elements<uint16_t>(range(kF16)), ElementsAre(0x3c00, 0));
  EXPECT_THAT(Elements<uint16_t>(range(kBF16)), ElementsAre(0x3f80, 0));
  EXPECT_THAT(Elements<int8_t>(range(kI8)), ElementsAre(1, 0));
  EXPECT_THAT(Elements<int32_t>(range(kI32)), ElementsAre(1, 0));
  EXPECT_THAT(Elements<int64_t>(range(kI64)), ElementsAre(1, 0));
  EXPECT_THAT(Elements<bool>(range(kBool)), ElementsAre(true, false));
  EXPECT_THAT(Elements<uint8_t>(range(kU8)), ElementsAre(1, 0));
}

TEST(Buffer, U8HoldsZeroTo255) {
  EXPECT_STREQ(to_string(kU8), "u8");
  EXPECT_EQ(ElementBytes(kU8), 1);
  EXPECT_THAT(Elements<uint8_t>(Filled({3}, 255, kU8)), Each(255));
  for (const double value : {-1, 256}) {
    EXPECT_TRUE(Refuses([&] { Filled({1}, value, kU8); }, {"fit u8"}));
  }
  EXPECT_TRUE(Refuses([] { Filled({1}, 0, kU8).data<int8_t>(); }, {"uint8_t"}));
}

TEST(Buffer, RoundsToNarrowFloats) {
  const auto bits = [](DType dtype, double value) {
    return *Filled({}, value, dtype).data<uint16_t>();
  };
  EXPECT_EQ(bits(kF16, -65504), 0xfbff);
  EXPECT_EQ(bits(kF16, 65520), 0x7c00);
  EXPECT_EQ(bits(kF16, 0x1p-24), 1);
  EXPECT_EQ(bits(kF16, 1 + 0x1p-11), 0x3c00);
  EXPECT_EQ(bits(kF16, 1 + 0x3p-11), 0x3c02);
  EXPECT_EQ(bits(kBF16, 3.14159), 0x4049);
  EXPECT_EQ(bits(kBF16, 1e300), 0x7f80);
  EXPECT_GT(bits(kBF16, NAN), 0x7f80);
}

TEST(Buffer, FillsCopiesAndZeroes) {
  EXPECT_THAT(Elements<float>(BufferBuilder(kF32, {37}).Build()), Each(0));
  const Buffer large = BufferBuilder(kI64, {37}).Fill(INT64_MAX).Build();
  EXPECT_THAT(Elements<int64_t>(large), Each(INT64_MAX));
  const Buffer copy = BufferBuilder(kI64, {1, 37}).Copy(large).Build();
  EXPECT_EQ(Elements<int64_t>(copy), Elements<int64_t>(large));
  EXPECT_EQ(copy.shape(), Shape({1, 37}));
}

TEST(Buffer, RandomFollowsItsSeed) {
  const auto draw = [](int seed) {
    return Elements<int32_t>(
        BufferBuilder(kI32, {200}).Random(-2, 3, seed).Build());
  };
  EXPECT_EQ(draw(1), draw(1));
  EXPECT_NE(draw(1), draw(2));
  EXPECT_THAT(draw(1),
              AllOf(Each(AllOf(Ge(-2), Lt(3))), Contains(-2), Contains(2)));
}

TEST(Buffer, IsAlignedAndEmptyOnceMoved) {
  for (size_t alignment = 1; alignment <= 1 << 20; alignment *= 4) {
    Buffer buffer = BufferBuilder(kF64, {3}).Align(alignment).Build();
    const Buffer moved = std::move(buffer);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(moved.data()) % alignment, 0);
    EXPECT_EQ(buffer.size(), 0);  // NOLINT(*-use-after-move,*.Move)
  }
}

TEST(Buffer, RefusesBadInput) {
  constexpr int64_t kHuge = int64_t{1} << 62;
  BufferBuilder builder(kI8, {2});
  EXPECT_TRUE(Refuses([] { Filled({2, -3}); }, {"[2, -3]", "negative"}));
  EXPECT_TRUE(Refuses([] { Filled({kHuge}); }, {"overflows"}));
  EXPECT_TRUE(Refuses([] { Filled({kHuge, 4}, 0, kI8); }, {"overflows"}));
  EXPECT_EQ(Filled({kHuge, 4, 0}).size(), 0);
  EXPECT_TRUE(Refuses([] { Filled({1, 1, 1, 1, 1, 1, 1, 1, 1}); }, {"rank 9"}));
  EXPECT_TRUE(Refuses([] { Filled({1}).data<double>(); }, {"f32", "float"}));
  EXPECT_TRUE(Refuses([&] { builder.Align(48); }, {"48"}));
  EXPECT_TRUE(Refuses([&] { builder.Random(1e-9, 0); }, {"low = 1e-09 "}));
  EXPECT_TRUE(Refuses([&] { builder.Copy(nullptr); }, {"null"}));
  EXPECT_TRUE(Refuses([&] { builder.Copy(Filled({2})); }, {"f32[2]", "i8[2]"}));
  for (const double value : {128.0, 0.5, double{NAN}}) {
    EXPECT_TRUE(Refuses([&] { builder.Fill(value).Build(); }, {"fit i8"}));
  }
}

}  // namespace
}  // namespace jitkern::test
