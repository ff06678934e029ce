// Values without elements, whose size of 0 is fixed or comes with the call.
#include <gtest/gtest.h>

#include <vector>

#include "tests/graph/support.h"

namespace jitkern::test {
namespace {

using Values = std::vector<float>;

// Checks the formula with the inputs' sizes fixed, and with all of them
// dynamic.
void ExpectResult(const char* text, const Buffer& x, const Shape& empty,
                  const Values& expected) {
  const ConstTensor nothing(nullptr, DType::kF32, empty);
  const auto dynamic = [](const Shape& shape) {
    return Shape(std::vector<int64_t>(shape.rank(), kDynamic));
  };
  for (const bool is_fixed : {true, false}) {
    SCOPED_TRACE(testing::Message() << text << ", fixed: " << is_fixed);
    const Program program =
        GraphOf({{"x", DType::kF32, x.shape()},
                 {"e", DType::kF32, is_fixed ? empty : dynamic(empty)}},
                text)
            .Compile();
    EXPECT_EQ(ValuesOf(Evaluate(program, {x, nothing})[0]), expected);
  }
}

TEST(Empty, APartAddsNothingToAConcat) {
  const Buffer one = Floats({1}, {7});
  ExpectResult("y = concat(x, e)", one, {0}, {7});
  ExpectResult("y = concat(e, x, e)", one, {0}, {7});
  ExpectResult("y = concat(x, exp(e) + x)", one, {0}, {7});
  const Buffer column = Floats({2, 1}, {7, 8});
  ExpectResult("y = concat(x, e + 1)", column, {2, 0}, {7, 8});
  ExpectResult("y = concat(x, softmax(e))", column, {2, 0}, {7, 8});
  const Buffer corner = Floats({1, 1}, {7});
  ExpectResult("y = concat(x, e + 1, axis = 0)", corner, {0, 1}, {7});
  ExpectResult("y = concat(x, row_sum(e) + 1, axis = 0)", corner, {0, 3}, {7});
  ExpectResult("y = pad(e + x, [1, 0, 0, 0], 5)", corner, {0, 1}, {5});
}

TEST(Empty, PartsThatAddUpToOneMayEachBeEmpty) {
  const Program program =
      GraphOf({{"x", DType::kF32, {1}}, {"z", DType::kF32, {kDynamic}}},
              "n = min(shape(z, 0), 1); a, b = split(x, [n, 1 - n])\n"
              "y = concat(a + 10, b + 20)")
          .Compile();
  const Buffer x = Floats({1}, {7});
  EXPECT_EQ(ValuesOf(Evaluate(program, {x, Floats({0}, {})})[0]), Values{27});
  EXPECT_EQ(ValuesOf(Evaluate(program, {x, x})[0]), Values{17});
}

TEST(Empty, ValuesPassThroughEveryKindOfStage) {
  const Buffer column = Floats({2, 1}, {7, 8});
  for (const char* text :
       {"y = x + cast(row_sum(cast(e, i64) * 2), f32)",
        "y = x + cast(row_mean(cast(e, i32)), f32)",
        "y = x + row_sum(trilu(e))", "y = x + row_sum(softmax(e, 0))",
        "y = concat(x, gather_elements(x, cast(e, i64), 1))",
        "y = concat(x, gather(x, cast(reduce_max(e, [0], false), i64), 1))"}) {
    ExpectResult(text, column, {2, 0}, {7, 8});
  }
}

TEST(Empty, RowsStillGiveTheirOwnValues) {
  const Buffer column = Floats({2, 1}, {7, 8});
  ExpectResult("y = x + row_sum(e * x)", column, {2, 0}, {7, 8});
  ExpectResult("y = max(x, row_max(e))", column, {2, 0}, {7, 8});
  ExpectResult("t = x + 1; y = concat(t, t * e, t)", column, {2, 0},
               {8, 8, 9, 9});
  ExpectResult("y = x + transpose(reduce_sum(e, [0]))", column, {0, 2}, {7, 8});
  ExpectResult("y = x + reduce_sum(e, [0, 2], false)", column, {0, 1, 3},
               {7, 8});
}

}  // namespace
}  // namespace jitkern::test
