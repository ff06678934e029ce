// Resizing, and norms over pixels.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "jit/base/text.h"
#include "tests/graph/support.h"
#include "tests/support/errors.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

using enum DType;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Not;
using testing::Pointwise;
using Values = std::vector<float>;

// Only the channels are fixed.
Program ProgramFor(const Shape& shape, const std::string& text) {
  std::vector<int64_t> sizes(shape.rank(), kDynamic);
  if (shape.rank() > 2) sizes[1] = shape[1];
  return GraphOf({{"x", kF32, sizes}}, text).Compile();
}

Values FromPlanes(const std::string& formula, const Buffer& x,
                  const Executor& executor = {}) {
  return ValuesOf(
      Evaluate(ProgramFor(x.shape(), "y = " + formula), {x}, executor)[0]);
}

// What `formula` gives for a copy of x that has its channels last.
Values FromChannelsLast(const std::string& formula, const Buffer& x,
                        const Executor& executor = {}) {
  const Buffer pixels = std::move(Evaluate(
      ProgramFor(x.shape(), "y = transpose(x, [0, 2, 3, 1])"), {x})[0]);
  const Program program =
      GraphOf({{"p", kF32, {kDynamic, kDynamic, kDynamic, x.shape()[1]}}},
              "x = transpose(p, [0, 3, 1, 2]); y = " + formula)
          .Compile();
  return ValuesOf(Evaluate(program, {pixels}, executor)[0]);
}

TEST(Resize, PlacesPixelsByTheScaleOrElseByTheSizes) {
  const Buffer x = Floats({3}, {0, 10, 20});
  EXPECT_THAT(FromPlanes("resize(x, scales = 1.5, mode = linear)", x),
              Pointwise(FloatNear(1e-5F), Values{0, 5, 35 / 3.F, 55 / 3.F}));
  EXPECT_THAT(FromPlanes("resize(x, [4], mode = linear)", x),
              ElementsAre(0, 6.25, 13.75, 20));
  EXPECT_THAT(
      FromPlanes("resize(x, [5], mode = linear, coordinates = align_corners)",
                 x),
      ElementsAre(0, 5, 10, 15, 20));
  EXPECT_THAT(FromPlanes("resize(x, scales = 2)", x),
              ElementsAre(0, 0, 10, 10, 20, 20));
}

TEST(Resize, GivesTheSameBitsInAnyLayoutAndOnAnyThreads) {
  const Buffer x = RandomFloats({2, 19, 9, 70});
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    for (const char* scale : {"2", "0.6", "3.5"}) {
      const std::string resized =
          Concat("resize(x, scales = ", scale, ", mode = ", mode, ")");
      const std::string twice =
          Concat("concat(resize(x * 1, scales = ", scale, ", mode = ", mode,
                 "), ", resized, ", axis = 1)");
      const Values planes = FromPlanes(resized, x);
      int tasks = 0;
      const Executor executor = CountingExecutor(3, tasks);
      EXPECT_EQ(FromChannelsLast(resized, x, executor), planes);
      const Values joined = FromPlanes(twice, x, executor);
      EXPECT_EQ(FromChannelsLast(twice, x), joined) << twice;
      EXPECT_TRUE(std::equal(planes.rbegin(),
                             planes.rbegin() + std::ssize(planes) / 2,
                             joined.rbegin()))
          << twice;
    }
  }
}

TEST(Resize, RefusesToMakePixelsOfNone) {
  const Program program = ProgramFor({1}, "y = resize(x, [2])");
  Buffer y = Floats({2}, {0, 0});
  EXPECT_TRUE(Says(program.Run({Floats({0}, {})}, {y}), {"empty axis"}));
  EXPECT_THAT(FromPlanes("resize(x, scales = 2)", Floats({0}, {})),
              ElementsAre());
}

// Another layout would take a copy on the way in or out.
TEST(Images, KeepTheirChannelsLast) {
  const auto program_of = [](const std::string& formula) {
    return GraphOf({{"p", kF32, {kDynamic, kDynamic, kDynamic, 64}}},
                   "x = transpose(p + 1, [0, 3, 1, 2]); y = transpose(" +
                       formula + ", [0, 2, 3, 1])")
        .Compile();
  };
  for (const char* formula :
       {"concat(resize(x, scales = 2), resize(x, scales = 2, mode = linear), "
        "axis = 1)",
        "concat(slice(x, 1, 0, 8), slice(x, 1, 32, 64), axis = 1)"}) {
    EXPECT_EQ(program_of(formula).kernel_count(), 3) << formula;
  }
  for (const char* formula :
       {"silu(group_norm(x, groups = 4))",
        "reshape(instance_norm(reshape(x, [0, 4, -1])), shape(x)) * 2"}) {
    const std::string text = program_of(formula).Explain();
    EXPECT_THAT(text.substr(text.rfind("\nkernel ")),
                testing::AllOf(testing::HasSubstr(": fused"),
                               testing::HasSubstr("columns = 64")));
  }
}

TEST(InstanceNorm, IsAccurateFarFromZero) {
  const int64_t side = Quick() ? 128 : 1024;
  const int64_t pixels = side * side;
  for (const auto& [centre, step] : {std::pair(1000.F, 1.F), {0.F, 1e20F}}) {
    Values values(2 * pixels);
    for (int64_t i = 0; i < 2 * pixels; ++i)
      values[i] = i % 2 == 0 ? centre - step : centre + step;
    const Buffer x = Floats({1, 2, side, side}, values);
    const double wanted = 1 / std::sqrt(1 + 1e-5 / step / step);
    for (const Values& y : {FromPlanes("instance_norm(x)", x),
                            FromChannelsLast("instance_norm(x)", x)}) {
      const auto [low, high] = std::ranges::minmax(y);
      EXPECT_NEAR(low, -wanted, 3e-7);
      EXPECT_NEAR(high, wanted, 3e-7);
      EXPECT_EQ(y[pixels], low);
    }
  }
}

TEST(GroupNorm, IsALayerNormOfEachGroup) {
  const std::string scale = "cast(range(1, 13), f32)";
  const std::string bias = "cast(range(0, 3), f32)";
  const std::string by_rows = Concat(
      "reshape(layer_norm(reshape(x, [0, 3, -1])), [0, 3, 4, -1]) * reshape(",
      scale, ", [3, 4, 1]) + reshape(", bias, ", [3, 1, 1])");
  const std::string norm = Concat("group_norm(x, ", scale, ", ", bias, ", 3)");
  const Buffer x = RandomFloats({2, 12, 5, 7});
  const Values wanted = FromPlanes(by_rows, x);
  EXPECT_THAT(FromPlanes(norm, x), Pointwise(FloatNear(1e-5F), wanted));
  EXPECT_THAT(FromChannelsLast(norm, x), Pointwise(FloatNear(1e-5F), wanted));
  EXPECT_THAT(FromChannelsLast(norm, RandomFloats({2, 12, 0, 7})),
              ElementsAre());
}

// Of x [2, 32, 3, 48], through weights w [32, 32, 1, 1] and d [32, 1, 3, 3].
Graph BlockOf(const std::string& text) {
  Graph graph = GraphOf({{"x", kF32, {2, 32, 3, 48}}}, "", "");
  graph.Constant("w", RandomFloats({32, 32, 1, 1}));
  graph.Constant("d", RandomFloats({32, 1, 3, 3}));
  graph.Constant("gain", RandomFloats({32, 1, 1}));
  graph.Define("h = conv(relu(conv(x, w)), d, group = 32, pads = 1); " + text);
  graph.Output("y");
  return graph;
}

TEST(Images, ALastConvolutionWritesPlanesThroughElementwiseNodes) {
  const Buffer x = RandomFloats({2, 32, 3, 48});
  for (const char* formula : {"h", "relu(h)", "h * sigmoid(h) * gain + x"}) {
    Graph graph = BlockOf(Concat("y = ", formula));
    const Program alone = graph.Compile();
    EXPECT_THAT(alone.Explain(), Not(HasSubstr("copy")));
    // With a second reader, h keeps its channels last.
    graph.Define("z = global_average_pool(h)");
    graph.Output("z");
    EXPECT_THAT(graph.Compile().Explain(), HasSubstr("copy"));
    EXPECT_THAT(ValuesOf(Evaluate(alone, {x})[0]),
                Pointwise(FloatNear(1e-4F),
                          ValuesOf(Evaluate(graph.Compile(), {x})[0])));
  }
}

TEST(Images, RefuseWhatHasNoMeaning) {
  const std::pair<const char*, const char*> cases[] = {
      {"resize(x)", "sizes or scales"},
      {"resize(x, scales = 0)", "a scale must be"},
      {"resize(x, [2, 2], axes = [0])", "each of the axes"},
      {"resize(x, [2], mode = area)", "nearest, linear, cubic"},
      {"resize(cast(x, i32), [2])", "f32"},
      {"group_norm(x, groups = 4)", "must divide"},
      {"instance_norm(x, x)", "for each channel"},
      {"cumsum(cast(x, u8))", "i32 or i64"},
  };
  for (const auto& [text, cause] : cases) {
    Graph graph = GraphOf({{"x", kF32, {1, 6, 3}}}, "");
    EXPECT_TRUE(
        Refuses([&, t = text] { graph.Define(Concat("y = ", t)); }, {cause}))
        << text;
  }
}

}  // namespace
}  // namespace jitkern::test
