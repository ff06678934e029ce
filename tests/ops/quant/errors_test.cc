#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "jitkern/gemm.h"
#include "tests/ops/gemm/trial.h"
#include "tests/support/errors.h"

namespace jitkern::test {
namespace {

using enum WeightFormat;

#define EXPECT_REFUSES(call, ...) \
  EXPECT_TRUE(Refuses([&] { call; }, {__VA_ARGS__}))

TEST(QuantizedErrors, Descriptions) {
  EXPECT_REFUSES(Gemm({.k = 576, .format = kQ4_K}), "k = 576", "256", "Q4_K");
  EXPECT_REFUSES(Gemm({.format = static_cast<WeightFormat>(99)}),
                 "format = 99");
  EXPECT_REFUSES(Gemm({.compute = static_cast<Compute>(7)}), "compute = 7");
  EXPECT_REFUSES(Gemm({.compute = Compute::kI8}), "kI8", "f32");
  EXPECT_REFUSES(Gemm({.format = kGroups4, .group_size = 48}),
                 "group_size = 48");
  EXPECT_REFUSES(Gemm({.format = kQ4_0, .group_size = 32}), "group_size",
                 "Q4_0");
}

TEST(QuantizedErrors, NamesOfFormats) {
  EXPECT_EQ(ParseWeightFormat(" q4_k\r\n"), kQ4_K);
  EXPECT_EQ(ParseWeightFormat("IQ4NL"), kIQ4_NL);
  EXPECT_REFUSES(ParseWeightFormat("Q7_K"), "Q7_K", "Q4_0, Q4_1");
  EXPECT_REFUSES(BlockSizeOf(kGroups4), "Groups4");
}

TEST(QuantizedErrors, Packing) {
  const std::vector<uint8_t> bytes(1024);
  std::vector<float> floats(256 * 1024);
  const Gemm q4({.n = 2, .k = 64, .format = kQ4_0});
  EXPECT_REFUSES(q4.PackBlocks(bytes.data(), 71), "bytes = 71", "4 blocks",
                 "72");
  EXPECT_REFUSES(q4.PackBlocks(nullptr, 72), "data is null");
  EXPECT_REFUSES(Gemm({.n = 2, .k = 64}).PackBlocks(bytes.data(), 72), "Plain");
  EXPECT_REFUSES(
      Gemm({.n = kDynamic, .format = kQ4_0}).PackBlocks(bytes.data(), 72),
      "kDynamic");
  EXPECT_REFUSES(Gemm({.n = 1, .k = 256, .format = kQ6_K}).Pack(floats.data()),
                 "Q6_K", "PackBlocks");
  EXPECT_REFUSES(Gemm({.n = 1, .k = kDynamic, .format = kQ8_0})
                     .Pack({floats.data(), DType::kF32, {33, 1}}),
                 "k = 33");
  floats[5] = 1e6;
  EXPECT_REFUSES(q4.Pack(floats.data()), "k = 2, n = 1", "Q4_0");
  floats[5] = 0, floats.back() = NAN;
  EXPECT_REFUSES(Gemm({.n = 1024, .k = 256, .format = kQ8_0})
                     .Pack(floats.data(), 0, Backwards(4)),
                 "n = 1023", "nan");
  EXPECT_REFUSES(q4.PackBlocks(bytes.data(), 72).ReadRow(2, floats.data()),
                 "row = 2");

  const Gemm groups({.n = 2, .k = 40, .format = kGroups4, .group_size = 16});
  const ConstTensor codes(bytes.data(), DType::kU8, {2, 3, 8});
  const ConstTensor scales(floats.data(), DType::kF32, {2, 3});
  EXPECT_REFUSES(groups.PackGroups({bytes.data(), DType::kU8, {2, 20}}, scales),
                 "codes", "[2, 3, 8]");
  EXPECT_REFUSES(groups.PackGroups(codes, {floats.data(), DType::kF32, {3, 2}}),
                 "scales", "[3, 2]");
  EXPECT_REFUSES(groups.PackGroups(codes, scales, codes), "zero_points");
  EXPECT_REFUSES(q4.PackGroups(codes, scales), "Q4_0");

  const IntegerGemm exact({.n = 3, .k = 2});
  const ConstTensor b(bytes.data(), DType::kU8, {2, 3});
  EXPECT_REFUSES(exact.Pack(scales), "f32");
  EXPECT_REFUSES(exact.Pack(b, {bytes.data(), DType::kI8, {3}}),
                 "zero_points is i8");
  EXPECT_REFUSES(exact.Pack(b, {}, scales), "scales", "n = 3");
}

TEST(QuantizedErrors, CallsWriteNothing) {
  const std::vector<float> a(64);
  std::vector<float> c(2, 7);
  const Gemm gemm({.n = 2, .k = 32, .format = kQ4_0, .compute = Compute::kI8});
  const Gemm gated({.n = 2, .k = 32, .format = kQ4_0, .gated = true});
  const PackedWeights w = gemm.Pack(a.data());
  const PackedWeights q8 =
      Gemm({.n = 2, .k = 32, .format = kQ8_0}).Pack(a.data());
  GemmArgs args = {.m = 1, .a = a.data(), .b = a.data(), .c = c.data()};
  EXPECT_REFUSES(gemm.Run(args), "Q4_0 needs packed");
  args.packed = &q8;
  EXPECT_REFUSES(gemm.Run(args), "holds Q8_0", "Q4_0");
  args.packed = &w;
  EXPECT_REFUSES(gated.Run(args), "gate is null");
  args.gate = &q8;
  EXPECT_REFUSES(gated.Run(args), "gate holds Q8_0");
  EXPECT_REFUSES(gemm.Run(args), "gate is given");
  args.gate = nullptr;
  char workspace[10];
  args.workspace = workspace, args.workspace_bytes = sizeof(workspace);
  EXPECT_REFUSES(gemm.Run(args), "workspace_bytes = 10");
  EXPECT_REFUSES(gemm.workspace_size({.m = INT64_MAX}), "overflow");

  const IntegerGemm exact({.n = 2, .k = 32, .alpha = 2});
  IntegerGemmArgs integers;
  integers.m = 1, integers.packed = &w, integers.c = c.data();
  EXPECT_REFUSES(exact.Run(integers), "codes is null");
  integers.codes = a.data();
  EXPECT_REFUSES(exact.Run(integers), "holds Q4_0", "IntegerGemm");
  integers.sums =
      reinterpret_cast<int32_t*>(std::exchange(integers.c, nullptr));
  EXPECT_REFUSES(exact.Run(integers), "not a plain product");
  EXPECT_THAT(c, testing::Each(7));
}

}  // namespace
}  // namespace jitkern::test
