// Where the planner ends a kernel, and how a kernel reads its operands.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "graph/model/limits.h"
#include "jit/base/text.h"
#include "tests/graph/support.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

using enum DType;
using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Not;
using testing::Pointwise;

TEST(LargeKernels, AreSplitWhereTheyHaveManyOperands) {
  constexpr int kTerms = 1100;
  for (const char* start : {"x", "matmul(x, w)", "row_max(x)"}) {
    Graph graph = GraphOf({{"x", kF32, {kDynamic, 2}}}, "");
    graph.Constant("w", Floats({2, 2}, {1, 0, 0, 1}));
    std::string text = Concat("y = ", start);
    for (int i = 1; i <= kTerms; ++i) {
      graph.Constant(Concat("c", i), Floats({2}, {1, static_cast<float>(i)}));
      text += Concat(" + c", i);
    }
    graph.Define(text);
    const Program program = graph.Compile();
    EXPECT_EQ(program.kernel_count(), kTerms / graph::kMaxKernelNodes + 1);
    EXPECT_THAT(ValuesOf(Evaluate(program, {Floats({1, 2}, {5, 5})})[0]),
                ElementsAre(5 + kTerms, 5 + kTerms * (kTerms + 1) / 2));
  }
}

TEST(LargeKernels, TakeAnyNumberOfDynamicStrides) {
  constexpr int kTerms = 200;
  std::vector<Port> ports;
  std::vector<Buffer> buffers;
  std::string text = "y = 0";
  for (int i = 0; i < kTerms; ++i) {
    ports.push_back({Concat("x", i), kF32, {2, kDynamic}});
    buffers.push_back(BufferBuilder(kF32, {2, i + 3}).Fill(i).Build());
    text += Concat(" + reshape(slice(x", i, ", 1, 0, 3), [2, 3])");
  }
  const std::vector<ConstTensor> inputs(buffers.begin(), buffers.end());
  EXPECT_THAT(ValuesOf(Evaluate(GraphOf(ports, text).Compile(), inputs)[0]),
              Each(kTerms * (kTerms - 1) / 2));
}

TEST(LargeKernels, OfIntegersAreSplitToo) {
  std::string text = "y = cast(cast(x, i64)";
  for (int i = 1; i <= 300; ++i) text += Concat(" + ", i);
  const Program program =
      GraphOf({{"x", kF32, {2}}}, text + ", f32)").Compile();
  EXPECT_THAT(ValuesOf(Evaluate(program, {Floats({2}, {0, 1})})[0]),
              ElementsAre(45150, 45151));
}

TEST(SmallOperands, AreComputedOnceIfTheyAreCostly) {
  const auto kernels = [](const char* text) {
    return GraphOf({{"x", kF32, {kDynamic, 64}},
                    {"row", kF32, {64}},
                    {"column", kF32, {kDynamic, 1}}},
                   text)
        .Compile()
        .kernel_count();
  };
  EXPECT_EQ(kernels("y = x * (sin(row * 2) + 1)"), 2);
  EXPECT_EQ(kernels("y = x * softmax(row)"), 2);
  EXPECT_EQ(kernels("y = x * (abs(row) + 1)"), 1);
  EXPECT_EQ(kernels("y = x * sin(column)"), 1);
}

// z is [2, rows, columns], and x has the last two axes the other way round.
void ExpectTransposedSum(const char* text, int64_t rows, int64_t columns,
                         int64_t declared_columns) {
  Graph graph = GraphOf({{"x", kF32, {2, declared_columns, kDynamic}},
                         {"z", kF32, {2, kDynamic, declared_columns}}},
                        "t = transpose(x, [0, 2, 1])");
  std::vector<float> identity(columns * columns);
  for (int64_t i = 0; i < columns; ++i) identity[i * columns + i] = 1;
  graph.Constant("identity", Floats({columns, columns}, identity));
  graph.Constant("zeros", Floats({columns}, std::vector<float>(columns)));
  graph.Define(text);
  const Buffer x = RandomFloats({2, columns, rows}, 1);
  const Buffer z = RandomFloats({2, rows, columns}, 2);
  std::vector<float> expected = ValuesOf(z);
  for (int64_t i = 0; i < z.size(); ++i) {
    const int64_t line = i / (rows * columns) * columns + i % columns;
    expected[i] += x.data<float>()[line * rows + i / columns % rows];
  }
  const Program program = graph.Compile();
  int tasks = 0;
  for (const Executor& executor : {Executor(), CountingExecutor(3, tasks)}) {
    EXPECT_TRUE(ValuesOf(Evaluate(program, {x, z}, executor)[0]) == expected)
        << text << ", " << rows << " x " << columns;
  }
}

TEST(TransposedOperands, AreReadInBlocks) {
  for (const char* text :
       {"y = z + t", "y = z + zeros + t", "y = matmul(z, identity) + t",
        "y = z + max(t, transpose(slice(concat(x, x, axis = 0), 0, 2, 4), "
        "[0, 2, 1]))"}) {
    for (const auto& [rows, columns] : {std::pair(1, 9),
                                        {5, 1},
                                        {3, 200},
                                        {3001, 3},
                                        {67, 131},
                                        {Quick() ? 300 : 900, 200}}) {
      ExpectTransposedSum(text, rows, columns, columns);
      ExpectTransposedSum(text, rows, columns, kDynamic);
    }
  }
}

TEST(TransposedOperands, AreNotCopiedForAProductByFewColumns) {
  const Program program =
      GraphOf({{"a", kF32, {2, kDynamic}}, {"b", kF32, {2, 1}}},
              "y = matmul(transpose(a), b)")
          .Compile();
  EXPECT_EQ(program.kernel_count(), 1);
  EXPECT_THAT(ValuesOf(Evaluate(program, {Floats({2, 3}, {1, 2, 3, 4, 5, 6}),
                                          Floats({2, 1}, {10, 1})})[0]),
              ElementsAre(14, 25, 36));
}

TEST(Concats, AreWrittenIntoTheConcatsThatHoldThem) {
  const Program program =
      GraphOf({{"x", kF32, {kDynamic, 1}}},
              "y = concat(concat(x + 1, x + 2), concat(concat(x + 3, x + 4, "
              "axis = 0), concat(x + 5, x + 6, axis = 0)), axis = 0)")
          .Compile();
  EXPECT_EQ(program.kernel_count(), 1);
  EXPECT_THAT(ValuesOf(Evaluate(program, {Floats({2, 1}, {10, 20})})[0]),
              ElementsAre(11, 12, 21, 22, 13, 15, 23, 25, 14, 16, 24, 26));
}

// Of each element of x, which is [outer, length, inner].
std::vector<double> LogSoftmaxOfMiddleAxis(const Buffer& x) {
  const int64_t length = x.shape()[1];
  const int64_t inner = x.shape()[2];
  std::vector<double> sums(x.shape()[0] * inner);
  const auto line = [&](int64_t i) {
    return i / (length * inner) * inner + i % inner;
  };
  std::vector<double> results(x.data<float>(), x.data<float>() + x.size());
  for (int64_t i = 0; i < x.size(); ++i) sums[line(i)] += std::exp(results[i]);
  for (int64_t i = 0; i < x.size(); ++i) results[i] -= std::log(sums[line(i)]);
  return results;
}

TEST(Reductions, TakeAnyAxisAndLengthOnAnyThreads) {
  const int64_t side = Quick() ? 300 : 700;
  int tasks = 0;
  for (const Shape& shape :
       {Shape{9001, 2, 1}, Shape{9001, 4, 1}, Shape{2, 3, 9001},
        Shape{70, 5, 9}, Shape{1, 1, 5}, Shape{1, side, side}}) {
    const Buffer x = RandomFloats(shape);
    const std::vector<double> expected = LogSoftmaxOfMiddleAxis(x);
    for (const int64_t length : {shape[1], kDynamic}) {
      for (const char* text :
           {"y = log_softmax(x, 1)", "y = log(softmax(x, 1))",
            "y = x - log(reduce_sum(exp(x), [1]))"}) {
        const Program program =
            GraphOf({{"x", kF32, {kDynamic, length, shape[2]}}}, text)
                .Compile();
        const std::vector<float> y = ValuesOf(Evaluate(program, {x})[0]);
        EXPECT_THAT(y, Pointwise(FloatNear(1e-5), expected))
            << text << ", " << to_string(shape);
        EXPECT_TRUE(y == ValuesOf(Evaluate(program, {x},
                                           CountingExecutor(3, tasks))[0]));
      }
    }
  }
  EXPECT_GT(tasks, 0);
}

TEST(Reductions, TakeAxesThatLieApartWithoutACopy) {
  const Program program =
      GraphOf({{"x", kF32, {kDynamic, 2, 2}}},
              "y = reduce_mean(x, [0, 2], false); z = reduce_max(x, [0, 2])",
              "y z")
          .Compile();
  EXPECT_THAT(program.Explain(), Not(HasSubstr("cast")));
  const std::vector<Buffer> results =
      Evaluate(program, {Floats({2, 2, 2}, {1, 9, 3, 4, 5, 1, 7, 8})});
  EXPECT_THAT(ValuesOf(results[0]), ElementsAre(4, 5.5));
  EXPECT_THAT(ValuesOf(results[1]), ElementsAre(9, 8));
}

}  // namespace
}  // namespace jitkern::test
