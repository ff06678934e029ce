// What Gemm refuses, and that it has then written nothing.
#include <cmath>
#include <cstdint>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "jitkern/gemm.h"
#include "tests/support/errors.h"

namespace jitkern::test {
namespace {

TEST(GemmErrors, InTheDescription) {
  const std::pair<GemmDesc, const char*> cases[] = {
      {{.n = -1}, "n = -1"},
      {{.k = -2}, "k = -2"},
      {{.n = int64_t{1} << 40, .k = int64_t{1} << 40}, "overflows"},
      {{.weights = DType::kF64}, "weights = f64"},
      {{.weights = DType::kI32}, "weights = i32"},
      {{.activation = kMatMul}, "activation = kMatMul"},
      {{.activation = kHSum}, "activation = kHSum"},
      {{.activation = static_cast<KernelType>(777)}, "activation = 777"},
  };
  for (const auto& bad : cases) {
    EXPECT_TRUE(Refuses([&] { const Gemm gemm(bad.first); }, {bad.second}));
  }
}

TEST(GemmErrors, InTheArguments) {
  const std::vector<float> in(64, 1);
  std::vector<float> out(64, 7);
  const Gemm gemm({.n = 4, .k = 3, .bias = true, .residual = true});
  const GemmArgs good = {.m = 2,
                         .a = in.data(),
                         .b = in.data(),
                         .bias = in.data(),
                         .residual = in.data(),
                         .c = out.data()};
  static PackedWeights empty, other_shape, other_type, right;
  other_shape = Gemm({.n = 3, .k = 4}).Pack(in.data());
  other_type = Gemm({.n = 4, .k = 3, .weights = DType::kI8}).Pack(in.data());
  right = gemm.Pack(in.data());
  using Args = GemmArgs&;
  const std::pair<void (*)(Args), const char*> cases[] = {
      {[](Args x) { x.m = -1; }, "m = -1"},
      {[](Args x) { x.n = 5; }, "n = 5"},
      {[](Args x) { x.k = kDynamic; }, "k = -"},
      {[](Args x) { x.batch = -3; }, "batch = -3"},
      {[](Args x) { x.lda = 2; }, "lda = 2"},
      {[](Args x) { x.ldb = 3; }, "ldb = 3"},
      {[](Args x) { x.ldc = -4; }, "ldc = -4"},
      {[](Args x) { x.ldr = 1; }, "ldr = 1"},
      {[](Args x) { x.stride_a = -1; }, "stride_a = -1"},
      {[](Args x) { x.m = INT64_MAX; }, "overflows"},
      {[](Args x) { x.batch = 2, x.stride_c = INT64_MAX; }, "overflows"},
      {[](Args x) { x.a = nullptr; }, "a is null"},
      {[](Args x) { x.b = nullptr; }, "b and packed"},
      {[](Args x) { x.c = nullptr; }, "c is null"},
      {[](Args x) { x.bias = nullptr; }, "bias is null"},
      {[](Args x) { x.residual = nullptr; }, "residual is null"},
      {[](Args x) { x.a = x.c; }, "c is also a"},
      {[](Args x) { x.residual = x.c, x.ldr = 5; }, "ldr"},
      {[](Args x) { x.batch = 2; }, "stride_c = 0"},
      {[](Args x) { x.batch = 3, x.ldc = 10, x.stride_c = 4; }, "stride_c = 4"},
      {[](Args x) { x.packed = &empty; }, "packed holds no"},
      {[](Args x) { x.packed = &other_shape; }, "packed has n = 3"},
      {[](Args x) { x.packed = &other_type; }, "packed holds i8"},
      {[](Args x) { x.packed = &right, x.batch = 2, x.stride_b = 9; },
       "stride_b"},
  };
  for (const auto& [spoil, words] : cases) {
    GemmArgs args = good;
    spoil(args);
    EXPECT_TRUE(Refuses([&] { gemm.Run(args); }, {words}));
  }
  EXPECT_TRUE(
      Refuses([&] { Gemm({.n = 4, .k = 3}).Run(good); }, {"bias is given"}));
  EXPECT_THAT(out, testing::Each(7));
  gemm.Run(good);
  EXPECT_EQ(out[0], 5);
}

TEST(GemmErrors, InPack) {
  const float b[12] = {0, NAN};
  const Gemm gemm({.n = 4, .k = 3});
  const ConstTensor floats(b, DType::kF32, {3, 4});
  const ConstTensor bytes(b, DType::kI8, {3, 4});
  EXPECT_TRUE(Refuses([&] { gemm.Pack(nullptr); }, {"b is null"}));
  EXPECT_TRUE(Refuses([&] { gemm.Pack(b, 3); }, {"ldb = 3"}));
  EXPECT_TRUE(Refuses([&] { Gemm({.n = kDynamic}).Pack(b); }, {"kDynamic"}));
  EXPECT_TRUE(Refuses(
      [&] {
        gemm.Pack({b, DType::kF32, {4, 3}});
      },
      {"[4, 3]", "[3, 4]"}));
  EXPECT_TRUE(Refuses([&] { gemm.Pack({b, DType::kF32, {12}}); }, {"[12]"}));
  EXPECT_TRUE(Refuses([&] { gemm.Pack(bytes); }, {"i8 without scales"}));
  EXPECT_TRUE(Refuses([&] { gemm.Pack(floats, b); }, {"f32 with scales"}));
  EXPECT_TRUE(Refuses([&] { gemm.Pack(bytes, floats); }, {"scales", "n = 4"}));
  EXPECT_TRUE(Refuses([&] { gemm.Pack(bytes, b); }, {"scales[1]"}));
}

TEST(GemmErrors, InTheExecutor) {
  const auto parallel_for = [](int, const Executor::Task&) {};
  EXPECT_TRUE(Refuses([&] { Executor(0, parallel_for); }, {"threads = 0"}));
  EXPECT_TRUE(Refuses([] { Executor(2, nullptr); }, {"parallel_for"}));
}

}  // namespace
}  // namespace jitkern::test
