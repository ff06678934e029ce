// Running sums, the places of extremes, and two small functions.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "jit/base/text.h"
#include "tests/graph/support.h"

namespace jitkern::test {
namespace {

using enum DType;
using testing::ElementsAre;
using testing::IsNan;
using Numbers = std::vector<double>;

Numbers OfLines(const std::string& formula, const Buffer& x,
                const Executor& executor = {}, bool is_dynamic = false) {
  const Shape shape =
      is_dynamic ? Shape(std::vector(x.shape().rank(), kDynamic)) : x.shape();
  const Program program =
      GraphOf({{"x", kF32, shape}}, "y = " + formula).Compile();
  return NumbersOf(Evaluate(program, {x}, executor)[0]);
}

TEST(CumSum, GoesEitherWayWithOrWithoutTheElement) {
  const Buffer x = Floats({2, 3}, {1, 2, 3, 4, 5, 6});
  for (const char* dtype : {"f16", "f32", "f64", "i32", "i64"}) {
    const auto sums = [&](const char* attributes) {
      return OfLines(Concat("cumsum(cast(x, ", dtype, ")", attributes, ")"), x);
    };
    EXPECT_THAT(sums(""), ElementsAre(1, 3, 6, 4, 9, 15));
    EXPECT_THAT(sums(", 0"), ElementsAre(1, 2, 3, 5, 7, 9));
    EXPECT_THAT(sums(", exclusive = true"), ElementsAre(0, 1, 3, 0, 4, 9));
    EXPECT_THAT(sums(", reverse = true"), ElementsAre(6, 5, 3, 15, 11, 6));
  }
}

TEST(Lines, SideBySideGiveWhatRowsGive) {
  const Buffer x = RandomFloats({3, 40, 700});
  int tasks = 0;
  for (const char* call : {"cumsum(", "arg_max(", "arg_min(", "arg_min(round(",
                           "arg_max(0 / round("}) {
    const std::string name = call;
    const char* close = name.ends_with("round(") ? ")" : "";
    const char* rest = name == "cumsum(" ? ", true, true)" : ", true)";
    EXPECT_EQ(OfLines(Concat(call, "x", close, ", 1", rest), x,
                      CountingExecutor(3, tasks)),
              OfLines(Concat("transpose(", call, "transpose(x, [0, 2, 1])",
                             close, ", 2", rest, ", [0, 2, 1])"),
                      x))
        << call;
  }
  EXPECT_GT(tasks, 5);
}

TEST(ArgMax, TakesTheFirstOrTheLastAndANaN) {
  const Buffer x = Floats({3, 3}, {2, 7, 7, 1, 1, 4, 5, NAN, NAN});
  for (const bool is_dynamic : {false, true}) {
    const auto places = [&](const char* formula) {
      return OfLines(formula, x, {}, is_dynamic);
    };
    EXPECT_THAT(places("arg_max(x)"), ElementsAre(1, 2, 1));
    EXPECT_THAT(places("arg_min(x)"), ElementsAre(0, 0, 1));
    EXPECT_THAT(places("arg_max(x, last = true)"), ElementsAre(2, 2, 2));
    EXPECT_THAT(places("arg_min(x, 0)"), ElementsAre(1, 2, 2));
    for (const char* formula :
         {"arg_max(x, 0)", "arg_min(x, 0, last = true)"}) {
      EXPECT_EQ(OfLines(formula, Floats({0, 9}, {}), {}, is_dynamic),
                Numbers(9, -1));
    }
  }
}

TEST(Sign, KeepsANaN) {
  EXPECT_THAT(OfLines("sign(x)", Floats({4}, {-INFINITY, 0, 1e-40F, NAN})),
              ElementsAre(-1, 0, 1, IsNan()));
  EXPECT_THAT(OfLines("sign(cast(x, i64))", Floats({3}, {-5, 0, 9})),
              ElementsAre(-1, 0, 1));
}

TEST(Elu, IsAccurateNearZeroToo) {
  const std::vector<float> x = {-INFINITY, -30, -2, -0.3F, -1e-4F, -1e-20F, 3};
  const Numbers y = OfLines("elu(x, 0.5)", Floats({7}, x));
  for (size_t i = 0; i < x.size(); ++i) {
    const double wanted = x[i] < 0 ? std::expm1(double{x[i]}) / 2 : x[i];
    EXPECT_NEAR(y[i], wanted, 4e-7 * std::abs(wanted)) << x[i];
  }
}

}  // namespace
}  // namespace jitkern::test
