// f16 and bf16 are computed in float, wherever stages end.
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "jit/base/narrow_float.h"
#include "tests/graph/support.h"

namespace jitkern::test {
namespace {

// The first element of y, where x is [2, 2] and full of `value`.
double First(const char* text, double value, DType dtype = DType::kF16) {
  const Buffer x = BufferBuilder(dtype, {2, 2}).Fill(value).Build();
  const Program program =
      GraphOf({{"x", dtype, {kDynamic, 2}}}, text).Compile();
  const std::vector<Buffer> y = Evaluate(program, {x});
  EXPECT_EQ(y[0].dtype(), dtype) << text;
  return ElementAt(y[0].data(), dtype, 0);
}

TEST(NarrowFloats, AreNotRoundedBetweenStages) {
  for (const char* text : {
           "y = sqrt(reduce_mean(x * x, 0))",
           "y = sqrt(matmul(x, x) / 2)",
           "y = sqrt(matmul(x * x, x * 0 + 0.5))",
           "y = sqrt(reshape(transpose(x * x), [-1]))",
           "y = sqrt(concat(x * x, x))",
           "y = sqrt(pad(x * x, [0, 0, 1, 1]))",
           "y = sqrt(gather(x * x, range(0, shape(x, 0))))",
           "y = sqrt(switch(shape(x, 0) - 1, x, x * x))",
           "y = sqrt(attention(x, x, x * x))",
           "y = sqrt(max_pool(unsqueeze(x * x, 1), 2))",
           "y = sqrt(cast(cast(x, f32) * 300, f16, rounds = false))",
       }) {
    EXPECT_EQ(First(text, 300), 300) << text;
  }
  EXPECT_EQ(
      First("y = reduce_mean(transpose(x + 1), 0) - x", 1024, DType::kBF16), 1);
}

TEST(NarrowFloats, AreRoundedByACastAndAtAnOutput) {
  EXPECT_EQ(First("y = sqrt(cast(x * x, f16))", 300), INFINITY);
  EXPECT_EQ(First("y = x * x", 300), INFINITY);
  EXPECT_EQ(First("y = cast(x + 1, bf16) - x", 1024, DType::kBF16), 0);
}

}  // namespace
}  // namespace jitkern::test
