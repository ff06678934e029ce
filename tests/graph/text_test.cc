// What text means, and what is refused while a graph is built.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "graph/model/limits.h"
#include "jit/base/error.h"
#include "jitkern/runtime.h"
#include "tests/graph/support.h"
#include "tests/support/errors.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

using testing::ElementsAre;
using enum DType;

float At3(const std::string& text) {
  const Program program = GraphOf({{"x", kF32, {1}}}, text).Compile();
  return ValuesOf(Evaluate(program, {Floats({1}, {3})})[0])[0];
}

std::string Repeated(std::string_view part, int times) {
  std::string text;
  while (times-- > 0) text += part;
  return text;
}

TEST(Text, MeansWhatItSays) {
  const std::pair<const char*, float> cases[] = {
      {"y = 1 + x * 2 - 8 / 4 / 2", 6},
      {"y = -x - -(+x - 1) * .5e1f", 7},
      {"y = x - 1 - 1", 1},
      {"y = (x > 2) + (x >= 4) + (x <= 3) + (x == 3) + (x != 3)", 3},
      {"y = x < 1 ? 5 : x < 4 ? 6 : 7", 6},
      {"y = where(x - 3, 1, 2) + Select(x, 10, 20)", 12},
      {"y = max(x, -Inf) * sqrt(exp(0) * 4)", 6},
      {"y = kVRelu(x) + V_Square (x,) + add_relu(x, -5) + scal(2, x)", 18},
      {"\ufeff# first\r\n\r\n\ta.0 = x // why\r\n y = a.0 /* or\n */ +\n 1;;",
       4},
      {"a = x\r y = a\n  * 2", 6},
      {"y = x \u00d7 4 \u00f7 2 \u2212\u00a01", 5},
      {"e = 3 * 9; y = rms_norm(x, Epsilon = e)", 0.5},
      {"y = x", 3},
      {"y = 2 * 4", 8},
  };
  for (const auto& [text, value] : cases) EXPECT_EQ(At3(text), value) << text;
}

TEST(Text, ErrorsNameThePlaceAndTheCause) {
  const struct {
    const char* text;
    const char* place;
    const char* cause;
  } cases[] = {
      {"y = x +", "line 1, column 8", "the end of the text"},
      {"a = x\r\n\r\ny = (a", "line 3, column 7", "expected \")\""},
      {"y = x \u00d7 $", "column 9", "character \"$\""},
      {"y = x x", "column 7", "an operator"},
      {"y = 2x", "column 5", "not a number"},
      {"y = 1e999", "column 5", "range"},
      {"y = x ^ 2", "column 7", "square(x)"},
      {"y = 0 < x < 1", "column 11", "do not chain"},
      {"y = x /* z", "column 7", "never ends"},
      {"y = x + bais1", "column 9", "\"bais1\" is not defined"},
      {"y = x + Bias", "column 9", "did you mean bias?"},
      {"y = y + 1", "column 5", "not defined"},
      {"y = x\nx = y", "line 2, column 1", "defined already"},
      {"y, z = x", "column 4", "2 names"},
      {"y = sigmod(x)", "column 5", "VSigmoid"},
      {"y = row_man(x)", "column 5", "did you mean row_m"},
      {"y = max(x)", "column 5", "max takes 2 inputs, not 1"},
      {"y = x + bias", "column 7",
       "add(x f32 [?, 4], bias f32 [3]): the shapes"},
      {"y = x * wide", "column 7", "dtypes differ"},
      {"y = exp(count)", "column 5", "takes floats"},
      {"y = count * 0.5", "column 11", "0.5 is not a value of i32"},
      {"y = row_sum(2)", "column 5", "no rows"},
      {"y = matmul(bias, x); z = matmul(x, x)", "column 26", "inner sizes"},
      {"y = matmul(wide, wide)", "column 5", "takes f32"},
      {"y = matmul(x, x, weights = f16)", "column 5", "constant"},
      {"y = layer_norm(x, 1e-5)", "column 5", "write epsilon"},
      {"y = layer_norm(x, eps = 1)", "column 5", "it has epsilon"},
      {"y = layer_norm(x, epsilon = -1)", "column 5", "0 or more"},
      {"y = layer_norm(x, epsilon = 1 + x)", "column 29", "a tensor"},
      {"y = softmax(x, remain = 3)", "column 5", "does not divide"},
  };
  for (const auto& [text, place, cause] : cases) {
    Graph graph = GraphOf({{"x", kF32, {kDynamic, 4}},
                           {"bias", kF32, {3}},
                           {"wide", DType::kF64, {4, 4}},
                           {"count", DType::kI32, {4}}},
                          "");
    EXPECT_TRUE(Refuses([&, t = text] { graph.Define(t); }, {place, cause}))
        << text;
  }
}

TEST(Text, AFailureLeavesTheGraphAsItWas) {
  Graph graph = GraphOf({{"x", kF32, {kDynamic}}, {"b", kF32, {3}}}, "");
  EXPECT_THROW(graph.Define("y = x + b; z = ?"), Error);
  EXPECT_TRUE(Refuses([&] { graph.Input("b", {1}); }, {"defined already"}));
  graph.Define("y = x * 2");
  EXPECT_THAT(ValuesOf(Evaluate(graph.Compile(),
                                {Floats({2}, {1, 2}), RandomFloats({3})})[0]),
              ElementsAre(2, 4));
}

TEST(Declarations, AreChecked) {
  Graph graph;
  EXPECT_TRUE(Refuses([&] { graph.Compile(); }, {"no output"}));
  EXPECT_TRUE(Refuses([&] { graph.Input("x", {-1, 3}); }, {"\"x\"", "-1"}));
  EXPECT_TRUE(Refuses(
      [&] {
        graph.Input("x", {1L << 40, 1L << 40});
      },
      {"overflows"}));
  EXPECT_TRUE(Refuses([&] { graph.Input("", {1}); }, {"characters"}));
  EXPECT_TRUE(Refuses(
      [&] {
        graph.Constant("w", {nullptr, kF32, {2}});
      },
      {"\"w\"", "null"}));
  const Graph::Node stranger = Graph().Input("x", {1});
  EXPECT_TRUE(Refuses([&] { graph.Op("exp", {stranger}); }, {"another graph"}));
  graph.Output("y");
  EXPECT_TRUE(Refuses([&] { graph.Compile(); }, {"\"y\" is not defined"}));
}

TEST(Limits, AreEnforced) {
  if (Quick() && ActiveIsa() != Isa::kScalar)
    GTEST_SKIP() << "it is slow, and no instruction set changes a limit";
  const auto refuses = [](const std::string& text, int limit) {
    return Refuses([&] { At3(text); }, {"at most", Concat(limit)});
  };
  for (const char* opening : {"(", "-", "abs(", "x ? x : "}) {
    EXPECT_TRUE(refuses("y = " + Repeated(opening, 20000), graph::kMaxNesting));
  }
  EXPECT_TRUE(refuses(std::string(graph::kMaxTextBytes + 1, ' '),
                      graph::kMaxTextBytes));
  EXPECT_TRUE(
      refuses("y = x" + Repeated("+x", graph::kMaxNodes), graph::kMaxNodes));
  const int deep = graph::kMaxNesting;
  EXPECT_EQ(At3("y = " + Repeated("(", deep) + "x" + Repeated(")", deep)), 3);
  EXPECT_EQ(At3("y = x" + Repeated("+x", 9999)), 30000);
}

}  // namespace
}  // namespace jitkern::test
