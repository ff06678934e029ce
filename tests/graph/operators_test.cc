// The operators that whole models need: their values, and what they refuse.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "jit/base/narrow_float.h"
#include "jitkern/gemm.h"
#include "jitkern/runtime.h"
#include "tests/graph/support.h"
#include "tests/support/child.h"
#include "tests/support/errors.h"

namespace jitkern::test {
namespace {

using enum DType;
using testing::ElementsAre;
using testing::HasSubstr;
using Numbers = std::vector<double>;

Buffer Counting(DType dtype, const Shape& shape) {
  return BufferBuilder(dtype, shape).Arange().Build();
}

// Of x = [[0, 1, 2], [3, 4, 5]], whose sizes are fixed, dynamic or constant.
TEST(Operators, MeanWhatTheyDoInOnnx) {
  const struct {
    const char* text;
    Shape shape;
    Numbers values;
  } cases[] = {
      {"reshape(x, [-1, 2])", {3, 2}, {0, 1, 2, 3, 4, 5}},
      {"reshape(x, sizes = [0, 1, -1])", {2, 1, 3}, {0, 1, 2, 3, 4, 5}},
      {"reshape(transpose(x), [-1])", {6}, {0, 3, 1, 4, 2, 5}},
      {"transpose(x, [-1, 0])", {3, 2}, {0, 3, 1, 4, 2, 5}},
      {"slice(x, 1, 1, 100)", {2, 2}, {1, 2, 4, 5}},
      {"slice(x, -1, -1, -inf, step = -2)", {2, 2}, {2, 0, 5, 3}},
      {"slice(x, axis = 0, start = -1)", {1, 3}, {3, 4, 5}},
      {"slice(x, 1, 2, 1)", {2, 0}, {}},
      {"slice(x, 1, 0, shape(x, 0))", {2, 2}, {0, 1, 3, 4}},
      {"expand(row_sum(x), [2, 1, 2])",
       {2, 2, 2},
       {3, 3, 12, 12, 3, 3, 12, 12}},
      {"squeeze(unsqueeze(x, [0, -1]), [0])", {2, 3, 1}, {0, 1, 2, 3, 4, 5}},
      {"concat(x, -x, axis = 0)",
       {4, 3},
       {0, 1, 2, 3, 4, 5, 0, -1, -2, -3, -4, -5}},
      {"concat(x, row_max(x))", {2, 4}, {0, 1, 2, 2, 3, 4, 5, 5}},
      {"gather(x, [2, -3], axis = 1)", {2, 2}, {2, 0, 5, 3}},
      {"gather(x, 1)", {3}, {3, 4, 5}},
      {"gather(transpose(x), [1, 1])", {2, 2}, {1, 4, 1, 4}},
      {"reduce_sum(x, axes = [0])", {1, 3}, {3, 5, 7}},
      {"reduce_mean(x)", {1, 1}, {2.5}},
      {"reduce_max(x, [-2], keepdims = false)", {3}, {3, 4, 5}},
      {"reduce_min(x - 9, axes = [1, 0])", {1, 1}, {-9}},
      {"clip(x, 1, 4)", {2, 3}, {1, 1, 2, 3, 4, 4}},
      {"clip(x, max = 1)", {2, 3}, {0, 1, 1, 1, 1, 1}},
      {"pow(x - 2, 3)", {2, 3}, {-8, -1, 0, 1, 8, 27}},
      {"pow(-2, x)", {2, 3}, {1, -2, 4, -8, 16, -32}},
      {"round(x / 2)", {2, 3}, {0, 0, 1, 2, 2, 2}},
      {"floor(x / -2) + ceil(x / 4)", {2, 3}, {0, 0, 0, -1, -1, -1}},
      {"cast(x * -0.9, i32)", {2, 3}, {0, 0, -1, -2, -3, -4}},
      {"cast(x - 1, bool)", {2, 3}, {1, 0, 1, 1, 1, 1}},
      {"cast(cast(x * 100, i64), u8)", {2, 3}, {0, 100, 200, 44, 144, 244}},
      {"cast(cast(x + 2048, f16), f32) - 2048", {2, 3}, {0, 0, 2, 4, 4, 4}},
      {"cast(x, bf16) * 2", {2, 3}, {0, 2, 4, 6, 8, 10}},
      {"(cast(x, i64) - 3) / 2", {2, 3}, {-1, -1, 0, 0, 0, 1}},
      {"reduce_sum(cast(x, i32) > 0, [0])", {1, 3}, {1, 2, 2}},
      {"where(cast(x, i64) - 4, x, -1)", {2, 3}, {0, 1, 2, 3, -1, 5}},
      {"shape(x) * 2 - 1", {2}, {3, 5}},
      {"range(shape(x, 1), 0, -1)", {3}, {3, 2, 1}},
      {"softmax(x * 0, axis = 0)", {2, 3}, Numbers(6, 0.5)},
      {"matmul(x, gather(x, 1))", {2}, {14, 50}},
      {"matmul(unsqueeze(x, [1, 2]), unsqueeze(x, [-1]))",
       {2, 2, 1, 1},
       {5, 14, 14, 50}},
      {"switch(1, x, -x, 7)", {2, 3}, {0, -1, -2, -3, -4, -5}},
  };
  const Buffer x = Counting(kF32, {2, 3});
  for (const auto& [text, shape, values] : cases) {
    SCOPED_TRACE(text);
    const std::string statement = std::string("y = ") + text;
    const Graph dynamic =
        GraphOf({{"x", kF32, {kDynamic, kDynamic}}}, statement);
    const std::vector<Buffer> results[] = {
        Evaluate(GraphOf({{"x", kF32, x.shape()}}, statement).Compile(), {x}),
        Evaluate(dynamic.Compile(), {x}),
        Evaluate(GraphOf({{"x", kF32, {kStretchable, kStretchable}}}, statement)
                     .Compile(),
                 {x}),
        Evaluate(dynamic.Bind("x", x).Compile(), {})};
    for (const std::vector<Buffer>& y : results) {
      EXPECT_EQ(y[0].shape(), shape);
      EXPECT_EQ(NumbersOf(y[0]), values);
    }
  }
}

TEST(Operators, SplitGivesSeveralResults) {
  const Program program =
      GraphOf({{"x", kF32, {kDynamic}}},
              "a, b = split(x, 2); c, d = split(x, [1, 4], axis = -1)",
              "a b c d")
          .Compile();
  const std::vector<Buffer> y = Evaluate(program, {Counting(kF32, {5})});
  EXPECT_THAT(ValuesOf(y[0]), ElementsAre(0, 1, 2));
  EXPECT_THAT(ValuesOf(y[1]), ElementsAre(3, 4));
  EXPECT_THAT(ValuesOf(y[3]), ElementsAre(1, 2, 3, 4));
  EXPECT_TRUE(Refuses([&] { program.output_types({Counting(kF32, {6})}); },
                      {"must be [5]"}));
}

TEST(Operators, NameWhatTheyRefuse) {
  const std::pair<const char*, const char*> cases[] = {
      {"reshape(x, [4, -1])", "do not fill"},
      {"reshape(x, [-1, -1])", "only one size"},
      {"reshape(x, [0.5])", "whole numbers"},
      {"reshape(x, i)", "no tensor's data"},
      {"reshape(x)", "sizes is missing"},
      {"transpose(x, [0, 0])", "twice"},
      {"transpose(x, [0])", "each of the 2 axes"},
      {"slice(x, 2, 0, 1)", "no axis 2"},
      {"slice(x, 0, 0, 1, 0)", "step must not be 0"},
      {"slice(x, 0, axis = 1)", "given twice"},
      {"expand(x, [2, 2])", "does not broadcast"},
      {"squeeze(x, [0])", "size 1"},
      {"split(x, [1, 2])", "add up"},
      {"concat(x, transpose(x))", "axis 1 alone"},
      {"concat(x, cast(x, f16))", "dtypes differ"},
      {"gather(x, x)", "integers"},
      {"cast(x, to = float)", "a dtype"},
      {"reduce_sum(x, axis = 0)", "it has axes"},
      {"switch(x, x, x)", "one integer"},
      {"switch(gather(i, 0), x, transpose(x))", "one shape"},
      {"attention(x, x, transpose(x))", "as many tokens"},
      {"matmul(x, transpose(x), compute = i8)", "quantized weights"},
  };
  for (const auto& [text, cause] : cases) {
    Graph graph = GraphOf({{"x", kF32, {2, 3}}, {"i", kI64, {2}}}, "");
    EXPECT_TRUE(Refuses(
        [&, t = text] { graph.Define(std::string("y = ") + t); }, {cause}))
        << text;
  }
}

TEST(Operators, UsersKernelsHideEveryNameAndNoSymbol) {
  InChild([] {
    const auto at_one = [](const std::string& formula) {
      const Program program =
          GraphOf({{"x", kF32, {1}}}, "y = " + formula).Compile();
      return ValuesOf(Evaluate(program, {Floats({1}, {1})})[0]);
    };
    const Graph graph = GraphOf({{"x", kF32, {1}}}, "y = x + 6");
    for (const OperatorInfo& op : GraphOperators()) {
      ASSERT_TRUE(Register(op.name, graph).ok()) << op.name;
      EXPECT_THAT(at_one(op.name + "(x)"), ElementsAre(7)) << op.name;
    }
    EXPECT_THAT(at_one("-x * 8 / 2 + (x < 2) - x"), ElementsAre(-4));
  });
}

TEST(Integers, AreExact) {
  constexpr int64_t kOdd = (int64_t{1} << 60) + 1;
  const int64_t values[] = {kOdd, -kOdd};
  const Program program =
      GraphOf({{"x", kI64, {2}}},
              "y = x * 3 - x; z = x == x - 1; s = reduce_max(x)", "y z s")
          .Compile();
  const std::vector<Buffer> y = Evaluate(program, {{values, kI64, {2}}});
  EXPECT_EQ(y[0].data<int64_t>()[1], -2 * kOdd);
  EXPECT_THAT(NumbersOf(y[1]), ElementsAre(0, 0));
  EXPECT_EQ(y[2].data<int64_t>()[0], kOdd);
}

TEST(Gather, RefusesAnIndexOutsideItsTable) {
  const Program program =
      GraphOf({{"t", kF16, {3, 2}}, {"i", kI32, {kDynamic}}},
              "y = gather(t, i)")
          .Compile();
  Buffer y = Counting(kF16, {4, 2});
  const Status status =
      program.Run({Counting(kF16, {3, 2}), Counting(kI32, {4})}, {y});
  EXPECT_EQ(status.code(), StatusCode::kOutOfRange);
  EXPECT_THAT(status.message(),
              HasSubstr("index 3, at place 3, is outside the 3 entries of t"));
}

TEST(Sizes, AreStretchedOnlyWhereDeclaredSo) {
  const auto sum = [](int64_t size) {
    return GraphOf({{"a", kF32, {size}}, {"b", kF32, {size}}}, "y = a + b")
        .Compile();
  };
  const Buffer three = Counting(kF32, {3});
  const Buffer one = Floats({1}, {10});
  const Program program = sum(kStretchable);
  EXPECT_THAT(ValuesOf(Evaluate(program, {three, one})[0]),
              ElementsAre(10, 11, 12));
  EXPECT_THAT(ValuesOf(Evaluate(program, {one, three})[0]),
              ElementsAre(10, 11, 12));
  EXPECT_THAT(ValuesOf(Evaluate(program, {three, three})[0]),
              ElementsAre(0, 2, 4));
  EXPECT_TRUE(Refuses(
      [&] {
        program.output_types({three, Counting(kF32, {2})});
      },
      {"broadcast"}));
  EXPECT_TRUE(Refuses(
      [&] {
        sum(kDynamic).output_types({three, one});
      },
      {"must be 3"}));
}

TEST(Switch, RunsOnlyWhatTheChosenBranchNeeds) {
  static int calls = 0;
  Operator count = {.name = "graph_test_counted",
                    .summary = "",
                    .inputs = {"x"},
                    .outputs = {"y"},
                    .attributes = {},
                    .dtypes = {},
                    .compute = {},
                    .output_type = {}};
  count.output_type = [](const Context& context, int) {
    return TensorType{kF32, context.inputs()[0].shape()};
  };
  count.compute = [](const Context& context) {
    ++calls;
    return Call("relu", context.inputs(), context.outputs());
  };
  ASSERT_TRUE(Register(count).ok());
  const Program program =
      GraphOf({{"x", kF32, {1}}, {"i", kI32, {}}, {"j", kBool, {}}},
              "c = graph_test_counted(x); y = switch(i, c * 2, x * 3, "
              "switch(j, x, c + 1)) + 100")
          .Compile();
  const struct {
    int32_t i;
    bool j;
    float y;
    int calls;
  } cases[] = {{0, false, 110, 1},
               {1, true, 115, 0},
               {2, false, 105, 0},
               {2, true, 106, 1}};
  Buffer x = Floats({1}, {5});
  for (const auto& [i, j, y, expected] : cases) {
    calls = 0;
    EXPECT_THAT(
        ValuesOf(Evaluate(program, {x, {&i, kI32, {}}, {&j, kBool, {}}})[0]),
        ElementsAre(y));
    EXPECT_EQ(calls, expected);
  }
  const int32_t past = 3;
  Buffer y = Floats({1}, {0});
  EXPECT_TRUE(
      Says(program.Run({x, {&past, kI32, {}}, {&cases[0].j, kBool, {}}}, {y}),
           {"index 3", "3 branches"}));
}

TEST(Switch, BranchesShareTheWorkspace) {
  const auto bytes = [](const char* text) {
    const Program program =
        GraphOf({{"x", kF32, {64, 64}}, {"i", kI32, {}}},
                std::string("a = matmul(matmul(matmul(x, x), x), x);"
                            "b = matmul(x, matmul(x, matmul(x, -x)));") +
                    text)
            .Compile();
    return program.workspace_size(
        {{nullptr, kF32, {64, 64}}, {nullptr, kI32, {}}});
  };
  EXPECT_LT(bytes("y = switch(i, a, b)"), 1.1 * bytes("y = switch(i, b, x)"));
}

TEST(Call, InlinesAGraphAndBindFixesAnInput) {
  Graph body =
      GraphOf({{"x", kF32, {kDynamic, kDynamic}}, {"b", kF32, {kDynamic}}},
              "h = reshape(x + b, [-1])", "h");
  Graph outer;
  const Graph::Node x = outer.Input("x", {kDynamic, 2});
  const Graph::Node b = outer.Constant("b", Floats({2}, {10, 20}));
  outer.Output(outer.Op("mul", {outer.Call(body, {x, b})[0], 2}));
  const Program program = outer.Compile();
  EXPECT_EQ(program.kernel_count(), 1);
  const Buffer input = Counting(kF32, {2, 2});
  EXPECT_THAT(ValuesOf(Evaluate(program, {input})[0]),
              ElementsAre(20, 42, 24, 46));
  EXPECT_TRUE(Refuses([&] { outer.Call(body, {x}); }, {"takes 2 inputs"}));
  EXPECT_TRUE(Refuses([&] { outer.Call(body, {b, b}); }, {"cannot be"}));

  const Program bound = body.Bind("b", Floats({2}, {1, 2})).Compile();
  EXPECT_EQ(bound.inputs()[0].shape, Shape({kDynamic, 2}));
  EXPECT_THAT(ValuesOf(Evaluate(bound, {input})[0]), ElementsAre(1, 3, 3, 5));
  EXPECT_TRUE(Refuses([&] { body.Bind("h", input); }, {"not an input"}));
  EXPECT_TRUE(
      Refuses([&] { body.Bind("b", input); }, {"cannot be f32 [2, 2]"}));
}

TEST(Constants, AreLentMovedOrShared) {
  auto table = std::make_shared<Buffer>(Counting(kF32, {2, 2}));
  auto matrix = std::make_shared<Buffer>(Counting(kF32, {2, 2}));
  Graph graph = GraphOf({{"x", kF32, {1, 2}}}, "");
  graph.Lend("t", *table, table);
  graph.Lend("w", *matrix, matrix);
  Buffer bias = Floats({2}, {100, 200});
  graph.Adopt("b", std::move(bias));
  graph.Define("y = matmul(x, transpose(w) * 2) + b + t");
  EXPECT_TRUE(Refuses(
      [&] {
        graph.Lend("n", {nullptr, kF32, {1}});
      },
      {"null"}));
  {
    const Program program = graph.CompileAndClear();
    EXPECT_EQ(table.use_count(), 2);
    EXPECT_EQ(matrix.use_count(), 1);  // only its packed form is needed
    EXPECT_THAT(ValuesOf(Evaluate(program, {Floats({1, 2}, {1, 1})})[0]),
                ElementsAre(102, 211, 104, 213));
  }
  EXPECT_EQ(table.use_count(), 1);
}

TEST(MatMul, TakesQuantizedWeights) {
  const Buffer w = RandomFloats({48, 64});
  const Buffer x = RandomFloats({401, 64}, 2);
  for (const Compute compute : {Compute::kF32, Compute::kI8}) {
    const Gemm gemm({.n = 48,
                     .k = 64,
                     .transpose_b = true,
                     .format = WeightFormat::kQ4_0,
                     .compute = compute});
    const PackedWeights packed = gemm.Pack(w);
    std::vector<float> wanted(401 * 48);
    gemm.Run({.m = 401,
              .a = x.data<float>(),
              .packed = &packed,
              .c = wanted.data()});
    std::vector<float> row(64);
    packed.ReadRow(47, row.data());

    Graph graph = GraphOf({{"x", kF32, {kDynamic, 64}}}, "", "a b r");
    graph.Share("p", packed);
    graph.Constant("w", w);
    const std::string mode = compute == Compute::kI8 ? "i8" : "f32";
    graph.Define("a = matmul(x, p, transpose_b = true, compute = " + mode +
                 "); b = matmul(x, transpose(w), weights = Q4_0, compute = " +
                 mode + "); r = gather(p, range(shape(x, 0) - 402, 0))");
    const Program program = graph.Compile();
    EXPECT_EQ(program.kernel_count(), 3);
    const std::vector<Buffer> y = Evaluate(program, {x});
    EXPECT_EQ(ValuesOf(y[0]), wanted);
    EXPECT_EQ(ValuesOf(y[1]), wanted);
    EXPECT_EQ(ValuesOf(y[2]), row);
  }
}

TEST(MatMul, TakesIntegersWithZeroPoints) {
  const uint8_t a[] = {200, 10, 5, 255};
  const uint8_t of_a[] = {128, 5};
  const int8_t b[] = {-128, 3, 127, 4};
  const int8_t of_b[] = {-1, 3};
  Graph graph =
      GraphOf({{"a", kU8, {kDynamic, 2}}, {"z", kU8, {kDynamic}}}, "", "y f");
  graph.Constant("b", {b, kI8, {2, 2}});
  graph.Constant("c", {of_b, kI8, {2}});
  graph.Define(
      "y = matmul_integer(a, b, z, c); f = cast(matmul_integer(a, b), f32) / "
      "2");
  const std::vector<Buffer> y =
      Evaluate(graph.Compile(), {{a, kU8, {2, 2}}, {of_a, kU8, {2}}});
  EXPECT_THAT(NumbersOf(y[0]), ElementsAre(-24248, -118, 32000, 250));
  EXPECT_THAT(NumbersOf(y[1]), ElementsAre(-12165, 320, 15872.5, 517.5));
}

// Without VNNI, the small weights take A in another form than the large.
TEST(MatMul, SharesAnInputBetweenSmallAndLargeIntegers) {
  const uint8_t a[] = {200, 10};
  const int8_t small[] = {-64, 3};
  const int8_t large[] = {-128, 127};
  Graph graph = GraphOf({{"a", kU8, {kDynamic, 2}}}, "", "y z");
  graph.Constant("s", {small, kI8, {2, 1}});
  graph.Constant("l", {large, kI8, {2, 1}});
  graph.Define("y = matmul_integer(a, s); z = matmul_integer(a, l)");
  const std::vector<Buffer> y = Evaluate(graph.Compile(), {{a, kU8, {1, 2}}});
  EXPECT_THAT(NumbersOf(y[0]), ElementsAre(-12770));
  EXPECT_THAT(NumbersOf(y[1]), ElementsAre(-24330));
}

}  // namespace
}  // namespace jitkern::test
