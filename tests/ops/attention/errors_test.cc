#include "tests/support/errors.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "jitkern/attention.h"

namespace jitkern::test {
namespace {

using Words = std::initializer_list<std::string_view>;

TEST(Errors, InADescription) {
  const auto refuses = [](const AttentionDesc& desc, Words words) {
    EXPECT_TRUE(Refuses([&] { (void)Attention(desc); }, words));
  };
  refuses({.heads = 5, .kv_heads = 2, .head_size = 80},
          {"Attention", "heads = 5", "kv_heads = 2"});
  refuses({}, {"head_size = 0"});
  refuses({.heads = 0, .head_size = 8}, {"heads = 0"});
  refuses({.kv_heads = -1, .head_size = 8}, {"kv_heads = -1"});
  refuses({.head_size = 65537}, {"head_size = 65537", "65536"});
  refuses({.head_size = 8, .value_size = -8}, {"value_size = -8"});
  refuses({.head_size = 8, .scale = NAN}, {"scale = nan"});
  refuses({.head_size = 8, .window = -1}, {"window = -1"});
  refuses({.head_size = 8, .softcap = -2}, {"softcap = -2"});
  refuses({.head_size = 8, .softcap = INFINITY}, {"softcap = inf"});
  refuses({.head_size = 8, .kv = DType::kF64}, {"kv = f64", "bf16"});
  using enum WeightFormat;
  refuses({.head_size = 32, .kv_format = kQ4_0}, {"kv_format = Q4_0", "Q8_0"});
  refuses({.head_size = 48, .kv_format = kQ8_0}, {"head_size = 48", "32"});
  refuses({.head_size = 32, .kv_format = kQ8_0, .transpose_v = true},
          {"transposed"});
}

TEST(Errors, InACallLeaveTheOutputAlone) {
  const Attention attention({.heads = 2, .head_size = 2});
  const float input[8] = {};
  float out[8] = {7};
  const auto refuses = [&](const std::function<void(AttentionArgs&)>& spoil,
                           Words words) {
    AttentionArgs args = {2, 2, input, input, input, out};
    spoil(args);
    EXPECT_TRUE(Refuses([&] { attention.Run(args); }, words));
    EXPECT_EQ(out[0], 7);
  };
  using Args = AttentionArgs;
  refuses([](Args& a) { a.queries = -1; }, {"Attention", "queries = -1"});
  refuses([](Args& a) { a.keys = -2; }, {"keys = -2"});
  refuses([](Args& a) { a.batch = -3; }, {"batch = -3"});
  refuses([](Args& a) { a.keys = INT64_MAX; }, {"keys", "not from 0 to"});
  refuses([](Args& a) { a.batch = a.queries = 1LL << 40; }, {"overflows"});
  refuses([](Args& a) { a.q = nullptr; }, {"q is null"});
  refuses([](Args& a) { a.k = nullptr; }, {"k is null"});
  refuses([](Args& a) { a.v = nullptr; }, {"v is null"});
  refuses([](Args& a) { a.out = nullptr; }, {"out is null"});
  refuses([](Args& a) { a.q = a.out; }, {"out is also an input"});
  refuses([](Args& a) { a.k_strides.token = INT64_MAX; }, {"k is too large"});
  refuses([](Args& a) { a.out_strides.head = 0; }, {"out_strides", "overlap"});
  refuses([](Args& a) { a.out_strides.token = -3; }, {"out_strides"});
  const uint16_t halves[4] = {};
  refuses([&](Args& a) { a.mask = input, a.f16_mask = halves; }, {"both"});
  const int32_t rows[] = {-1, 2};
  refuses([&](Args& a) { a.key_rows = rows, a.cache_rows = 2; },
          {"key_rows holds 2", "cache_rows = 2"});
  if (attention.workspace_size({2, 2}) == 0) return;  // the reference
  char workspace[100];
  refuses([&](Args& a) { a.workspace = workspace, a.workspace_bytes = 100; },
          {"workspace_bytes = 100"});
}

TEST(Errors, AreNoneInAnEmptyCall) {
  const Attention attention({.head_size = 2});
  attention.Run({.queries = 0, .keys = 5});
  attention.Run({.queries = 5, .keys = 5, .batch = 0});
  Rope({.head_size = 2}).Run({});
  Converter(DType::kF32, DType::kF16).Run(nullptr, nullptr, 0);
  const float q[2] = {1, 2};
  float out[2] = {7, 7};
  attention.Run({.queries = 1, .keys = 0, .q = q, .out = out});
  EXPECT_TRUE(out[0] == 0 && out[1] == 0);
}

TEST(Errors, InRope) {
  const auto refuses = [](const RopeDesc& desc, const RopeArgs& args,
                          Words words) {
    EXPECT_TRUE(Refuses([&] { Rope(desc).Run(args); }, words));
  };
  float x[8] = {};
  float y[8];
  refuses({}, {}, {"Rope", "head_size = 0"});
  refuses({3}, {}, {"rotary_size = 3", "multiple of 2"});
  refuses({2, 4}, {}, {"rotary_size = 4", "not from 1 to 2"});
  refuses({2, 2, false, DType::kI8}, {}, {"out = i8"});
  refuses({2}, {-1}, {"tokens = -1"});
  refuses({2}, {2, 2, x, nullptr, x, y}, {"cos is null"});
  refuses({2}, {2, 2, x, x, x, y, {}, {.token = 1}}, {"y_strides", "overlap"});
  refuses({2}, {2, 2, x, y, y, x, {}, {2, 4}}, {"y is x"});
  refuses({2, 2, false, DType::kF16}, {2, 2, x, y, y, x}, {"y is x"});
}

TEST(Errors, InConverter) {
  EXPECT_TRUE(Refuses([] { Converter(DType::kI32, DType::kF32); },
                      {"Converter", "from = i32", "f64"}));
  const Converter converter(DType::kF32, DType::kF16);
  float x[2] = {};
  EXPECT_TRUE(Refuses([&] { converter.Run(x, x + 1, -1); }, {"size = -1"}));
  EXPECT_TRUE(Refuses([&] { converter.Run(x, nullptr, 1); }, {"y is null"}));
  EXPECT_TRUE(Refuses([&] { converter.Run(x, x, 1); }, {"y is also x"}));
}

}  // namespace
}  // namespace jitkern::test
