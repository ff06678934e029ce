// Gathers and triangles.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "jit/base/narrow_float.h"
#include "jit/base/text.h"
#include "tests/graph/support.h"
#include "tests/support/errors.h"

namespace jitkern::test {
namespace {

using enum DType;
using testing::ElementsAre;
using Numbers = std::vector<double>;

Buffer BufferOf(DType dtype, const Shape& shape, const Numbers& values) {
  Buffer buffer = BufferBuilder(dtype, shape).Build();
  for (int64_t i = 0; i < shape.elements(); ++i)
    NarrowElement(values[i], buffer.data(), dtype, i);
  return buffer;
}

// 1, 2, 3 and so on, up to what every dtype holds.
Buffer CountingFromOne(DType dtype, const Shape& shape) {
  Numbers values(shape.elements());
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<double>(i % 251 + 1);
  return BufferOf(dtype, shape, values);
}

// All sizes are dynamic, apart from the last of i.
Program ProgramOf(const std::string& text, const Buffer& x, const Buffer& i) {
  std::vector<int64_t> sizes(i.shape().begin(), i.shape().end());
  if (!sizes.empty()) std::fill(sizes.begin(), sizes.end() - 1, kDynamic);
  return GraphOf({{"x", x.dtype(), std::vector(x.shape().rank(), kDynamic)},
                  {"i", i.dtype(), sizes}},
                 "y = " + text)
      .Compile();
}

Numbers Result(const std::string& text, const Buffer& x, const Buffer& i,
               const Executor& executor = {}) {
  return NumbersOf(Evaluate(ProgramOf(text, x, i), {x, i}, executor)[0]);
}

TEST(Gather, PicksSlicesElementsAndTuples) {
  for (const DType dtype : {kU8, kF16, kF32, kI64}) {
    for (const DType index : {kI8, kI32, kI64}) {
      const Buffer x = CountingFromOne(dtype, {3, 4});
      const Buffer i = BufferOf(index, {2, 2}, {2, -1, 0, -3});
      EXPECT_THAT(Result("gather(x, i, 1)", x, i),
                  ElementsAre(3, 4, 1, 2, 7, 8, 5, 6, 11, 12, 9, 10));
      EXPECT_THAT(Result("gather(transpose(x), slice(i, 1, 0, 1))", x, i),
                  ElementsAre(3, 7, 11, 1, 5, 9));
      EXPECT_THAT(Result("gather_elements(x, i)", x, i),
                  ElementsAre(9, 10, 1, 2));
      EXPECT_THAT(Result("gather_elements(x, i, -1)", x, i),
                  ElementsAre(3, 4, 5, 6));
      EXPECT_THAT(Result("gather_elements(transpose(x), i)", x, i),
                  ElementsAre(3, 8, 1, 6));
      EXPECT_THAT(Result("gather_nd(x, i)", x, i), ElementsAre(12, 2));
      EXPECT_THAT(Result("gather_nd(transpose(x), i)", x, i),
                  ElementsAre(11, 1));
      EXPECT_THAT(Result("gather_nd(x, slice(i, 1, 0, 1))", x, i),
                  ElementsAre(9, 10, 11, 12, 1, 2, 3, 4));
    }
  }
}

TEST(Gather, SharesItsWorkAndNamesTheFirstBadIndex) {
  constexpr int64_t kRows = 7;
  constexpr int64_t kColumns = 20001;
  const Buffer x = CountingFromOne(kF32, {kRows, kColumns});
  Numbers places(kRows * kColumns);
  Numbers expected = places;
  std::mt19937 random(1);
  for (int64_t i = 0; i < std::ssize(places); ++i) {
    const auto row = static_cast<int64_t>(random() % kRows);
    places[i] = static_cast<double>(row);
    expected[i] = x.data<float>()[row * kColumns + i % kColumns];
  }
  int tasks = 0;
  const Executor executor = CountingExecutor(3, tasks);
  const char* text = "gather_elements(x, i)";
  EXPECT_TRUE(Result(text, x, BufferOf(kI64, x.shape(), places), executor) ==
              expected);
  EXPECT_EQ(tasks, 3);
  places[60000] = -8;
  places.back() = 7;
  const Buffer bad = BufferOf(kI64, x.shape(), places);
  Buffer y = RandomFloats(x.shape());
  const Status status = ProgramOf(text, x, bad).Run({x, bad}, {y}, executor);
  EXPECT_EQ(status.code(), StatusCode::kOutOfRange);
  EXPECT_TRUE(Says(status, {"index -8", "place 60000", "7 entries of x"}));
}

TEST(Gather, RefusesWhatIsOutsideTheTable) {
  const auto run = [](const char* text, const Shape& table, const Buffer& i,
                      const Shape& result) {
    const Buffer x = CountingFromOne(kF32, table);
    Buffer y = CountingFromOne(kF32, result);
    return ProgramOf(text, x, i).Run({x, i}, {y});
  };
  const Buffer i = BufferOf(kI32, {2, 2}, {2, 1, 1, 2});
  EXPECT_TRUE(Says(run("gather_nd(x, i)", {3, 2}, i, {2}),
                   {"index 2", "place 3", "2 entries"}));
  EXPECT_TRUE(Says(run("gather(x, i)", {2, 0}, i, {2, 2, 0}), {"index 2"}));
  EXPECT_TRUE(Says(run("gather(x, i)", {0, 1}, i, {2, 2, 1}), {"0 entries"}));
  EXPECT_FALSE(run("gather_elements(x, i)", {3, 1}, i, {2, 2}).ok());
  const Buffer row = CountingFromOne(kF32, {3});
  EXPECT_TRUE(Refuses([&] { ProgramOf("gather_elements(x, i)", row, i); },
                      {"ranks differ"}));
  EXPECT_TRUE(Refuses([&] { ProgramOf("gather_nd(x, i)", row, i); },
                      {"the table's rank"}));
}

TEST(Trilu, KeepsATriangleOfEachMatrix) {
  for (const DType dtype : {kU8, kF32, kI64}) {
    for (const Shape& shape : {Shape{2, 3, 5}, Shape{3, 1, 1}, Shape{2, 0, 3},
                               Shape{1, 300, 250}, Shape{1, 2, 70000}}) {
      const Buffer x = CountingFromOne(dtype, shape);
      for (const double diagonal : {-9e18, -2.0, 0.0, 1.0, 66000.0, 9e18}) {
        for (const bool upper : {true, false}) {
          Numbers expected = NumbersOf(x);
          for (int64_t i = 0; i < x.size(); ++i) {
            const int64_t row = i / shape[2] % shape[1];
            const auto own = static_cast<double>(i % shape[2] - row);
            if (upper ? own < diagonal : own > diagonal) expected[i] = 0;
          }
          EXPECT_TRUE(Result(upper ? "trilu(x, i)" : "trilu(x, i, false)", x,
                             BufferOf(kI64, {}, {diagonal})) == expected)
              << to_string(shape) << ", diagonal " << diagonal;
        }
      }
    }
  }
  const Buffer unused = CountingFromOne(kI32, {});
  EXPECT_THAT(
      Result("trilu(transpose(x))", CountingFromOne(kF32, {2, 2}), unused),
      ElementsAre(1, 3, 0, 4));
}

}  // namespace
}  // namespace jitkern::test
