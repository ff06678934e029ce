// Written-out attention becomes one stage, and gives what was written.
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "jit/base/text.h"
#include "tests/graph/support.h"

namespace jitkern::test {
namespace {

// One query of 1, whose scores are therefore the keys. V is 1, 3 and `last`.
float Attend(const char* weights, const std::vector<float>& keys,
             const std::vector<float>& mask, float last = 50) {
  const Program program =
      GraphOf({{"q", DType::kF32, {1, 1}},
               {"k", DType::kF32, {1, 3}},
               {"v", DType::kF32, {3, 1}},
               {"m", DType::kF32, {3}}},
              Concat("s = matmul(q, k); ", weights, "; y = matmul(p, v)"))
          .Compile();
  EXPECT_NE(program.Explain().find(": attention"), std::string::npos);
  EXPECT_EQ(program.Explain().find(": matmul"), std::string::npos);
  return ValuesOf(Evaluate(
      program, {Floats({1, 1}, {1}), Floats({1, 3}, keys),
                Floats({3, 1}, {1, 3, last}), Floats({3}, mask)})[0])[0];
}

TEST(AttentionPattern, ReplacesTheScoresThatAChoiceDrops) {
  for (const float hidden : {NAN, INFINITY, 3e38F}) {
    EXPECT_EQ(Attend("p = softmax(m ? s : -1e30)", {0, 0, hidden}, {1, 1, 0}),
              2);
  }
  EXPECT_FLOAT_EQ(
      Attend("p = softmax(m ? s : -1e30)", {0, 1e35F, 5}, {0, 0, 0}), 18);
}

TEST(AttentionPattern, LetsANanThroughAMaskThatIsAdded) {
  const std::vector<float> mask = {0, 0, -INFINITY};
  EXPECT_EQ(Attend("p = softmax(s + m)", {0, 0, 9}, mask), 2);
  EXPECT_TRUE(std::isnan(Attend("p = softmax(s + m)", {0, 0, NAN}, mask)));
  EXPECT_TRUE(std::isnan(Attend("p = softmax(s + m)", {0, 0, 0}, mask, NAN)));
}

TEST(AttentionPattern, WritesAnOutputWithoutACopy) {
  const Buffer x = RandomFloats({2, 3, 5, 4});
  const Port port = {"x", DType::kF32, {kDynamic, 3, kDynamic, 4}};
  const char* text =
      "y = matmul(softmax(matmul(x, x, transpose_b = true)), x); z = -y";
  const Program alone = GraphOf({port}, text).Compile();
  EXPECT_EQ(alone.kernel_count(), 1);
  EXPECT_EQ(ValuesOf(Evaluate(alone, {x})[0]),
            ValuesOf(Evaluate(GraphOf({port}, text, "y z").Compile(), {x})[0]));
}

TEST(AttentionPattern, GivesARowWithoutKeysWhatItsSoftmaxGives) {
  const std::vector<float> none(3, -INFINITY);
  const char* guarded = "w = softmax(s + m); p = w != w ? 0 : w";
  EXPECT_TRUE(std::isnan(Attend("p = softmax(s + m)", {0, 0, 0}, none)));
  EXPECT_EQ(Attend("p = masked_softmax(s, m)", {0, 0, 0}, none), 0);
  EXPECT_EQ(Attend(guarded, {0, 0, 0}, none), 0);
  EXPECT_EQ(Attend(guarded, {0, NAN, 0}, {0, 0, 0}), 0);
  EXPECT_TRUE(std::isnan(Attend(guarded, {0, 0, 0}, none, INFINITY)));
}

}  // namespace
}  // namespace jitkern::test
