// Arithmetic on integers and bools, against 128-bit arithmetic.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <random>
#include <vector>

#include "graph/run/indices.h"
#include "jit/base/text.h"
#include "tests/graph/support.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

using enum DType;
using testing::ElementsAre;
using Integers = std::vector<int64_t>;
using Int128 = __int128_t;

constexpr DType kTypes[] = {kI8, kU8, kI32, kI64, kBool};

int64_t Wrapped(Int128 value, DType dtype) {
  if (dtype == kBool) return value != 0;
  if (dtype == kU8) return static_cast<uint8_t>(value);
  if (dtype == kI8) return static_cast<int8_t>(value);
  if (dtype == kI32) return static_cast<int32_t>(value);
  return static_cast<int64_t>(value);
}

Buffer IntegerBuffer(DType dtype, const Shape& shape, const Integers& values) {
  Buffer buffer = BufferBuilder(dtype, shape).Build();
  const int64_t bytes = ElementBytes(dtype);
  for (int64_t i = 0; i < shape.elements(); ++i)
    std::memcpy(static_cast<char*>(buffer.data()) + i * bytes, &values[i],
                bytes);
  return buffer;
}

Integers IntegersOf(const Buffer& buffer) {
  Integers values(buffer.size());
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = graph::IntegerAt(buffer.data(), buffer.dtype(), i);
  return values;
}

// Half are small, or at an end of the range.
Integers RandomIntegers(DType dtype, int64_t count, std::mt19937_64& random) {
  const Int128 half = Int128{1} << (8 * ElementBytes(dtype) - 1);
  const Int128 special[] = {0, 0, 1, -1, 2, -2, 3, half, half - 1};
  Integers values(count);
  for (int64_t& value : values) {
    value = Wrapped(
        random() % 2 == 0 ? special[random() % std::size(special)] : random(),
        dtype);
  }
  return values;
}

Int128 Power(Int128 base, Int128 exponent) {
  if (exponent < 0) return base * base != 1 ? 0 : Power(base, -exponent);
  if (exponent == 0) return 1;
  const auto root = static_cast<uint64_t>(Power(base, exponent / 2));
  return root * root * static_cast<uint64_t>(exponent % 2 != 0 ? base : 1);
}

struct Formula {
  const char* text;
  std::function<Int128(Int128, Int128)> value;
};

TEST(Integers, ElementwiseOperatorsAreExactInEveryLayout) {
  const Formula formulas[] = {
      {"a + b", std::plus()},
      {"a - b", std::minus()},
      {"a * b", std::multiplies()},
      {"a / b", [](Int128 a, Int128 b) { return b == 0 ? 0 : a / b; }},
      {"pow(a, b)", Power},
      {"max(a, b)", [](Int128 a, Int128 b) { return std::max(a, b); }},
      {"min(a, b)", [](Int128 a, Int128 b) { return std::min(a, b); }},
      {"a < b", std::less()},
      {"a <= b", std::less_equal()},
      {"a == b", std::equal_to()},
      {"a != b", std::not_equal_to()},
      {"b ? -a : 1", [](Int128 a, Int128 b) { return b != 0 ? -a : 1; }},
      {"(a > b) * abs(a)",
       [](Int128 a, Int128 b) { return a > b ? std::max(a, -a) : 0; }},
  };
  constexpr int64_t kRows = 131;
  std::mt19937_64 random(1);
  for (const DType dtype : kTypes) {
    for (const int64_t columns : {3, Quick() ? 69 : 301}) {
      const struct {
        const char* text;
        int64_t row_stride;
        int64_t column_stride;
      } layouts[] = {{"z", columns, 1},
                     {"slice(z, 0, 0, 1)", 0, 1},
                     {"slice(z, 1, 0, 1)", columns, 0},
                     {"transpose(reshape(z, [-1, 131]))", 1, kRows}};
      const Integers a = RandomIntegers(dtype, kRows * columns, random);
      const Integers z = RandomIntegers(dtype, kRows * columns, random);
      const Shape shape = {kRows, columns};
      for (const auto& [operand, row_stride, column_stride] : layouts) {
        for (const auto& [text, value] : formulas) {
          Integers expected = a;
          for (int64_t i = 0; i < std::ssize(a); ++i) {
            const int64_t b =
                z[i / columns * row_stride + i % columns * column_stride];
            expected[i] = Wrapped(value(a[i], b), dtype);
          }
          const Program program =
              GraphOf({{"a", dtype, {kDynamic, columns}}, {"z", dtype, shape}},
                      Concat("b = ", operand, "; y = ", text))
                  .Compile();
          EXPECT_TRUE(IntegersOf(Evaluate(
                          program, {IntegerBuffer(dtype, shape, a),
                                    IntegerBuffer(dtype, shape, z)})[0]) ==
                      expected)
              << text << " of " << operand << ", " << to_string(dtype);
        }
      }
    }
  }
}

TEST(Integers, CastsWrap) {
  std::mt19937_64 random(2);
  for (const DType from : kTypes) {
    for (const DType to : kTypes) {
      Integers values = RandomIntegers(from, 300, random);
      const Buffer x = IntegerBuffer(from, {300}, values);
      for (int64_t& value : values) value = Wrapped(value, to);
      const Program program =
          GraphOf({{"x", from, {kDynamic}}},
                  Concat("y = cast(x, ", to_string(to), ")"))
              .Compile();
      EXPECT_EQ(IntegersOf(Evaluate(program, {x})[0]), values);
    }
  }
}

TEST(Integers, ComeFromFloatsAndGoToThem) {
  const Buffer x = Floats({6}, {-2.75, 0.5, -0.0, 1000, INFINITY, NAN});
  const Buffer n = IntegerBuffer(kI64, {6}, {0, 0, 5, -7, 0, 1});
  for (const DType dtype : {kF16, kBF16, kF32, kF64}) {
    const Program program =
        GraphOf(
            {{"x", kF32, {6}}, {"n", kI64, {6}}},
            Concat("f = cast(x, ", to_string(dtype), "); y = cast(f, i64)\n",
                   "z = f ? n + 1 : 9; g = cast(n, ", to_string(dtype),
                   "); w = cast(n > 0 ? g : g - 2, f32)"),
            "y z w")
            .Compile();
    const std::vector<Buffer> results = Evaluate(program, {x, n});
    EXPECT_THAT(IntegersOf(results[0]),
                ElementsAre(-2, 0, 0, 1000, INT64_MIN, INT64_MIN));
    EXPECT_THAT(IntegersOf(results[1]), ElementsAre(1, 1, 9, -6, 1, 2));
    EXPECT_THAT(ValuesOf(results[2]), ElementsAre(-2, -2, 5, -9, -2, 1));
  }
}

// A cast alone runs in the loops for integers, and after a sum in its kernel.
TEST(Integers, AreTruncatedFloatsWhereverTheCastRuns) {
  const std::vector<float> some = {-2.75, 1.5, 200.9, -300, 3e9, -3e9, NAN};
  const std::pair<DType, Integers> cases[] = {
      {kI8, {-2, 1, 127, -128, 127, -128, -128}},
      {kU8, {0, 1, 200, 0, 255, 0, 0}},
      {kI32, {-2, 1, 200, -300, INT32_MIN, INT32_MIN, INT32_MIN}},
      {kBool, {1, 1, 1, 1, 1, 1, 1}}};
  for (const auto& [dtype, results] : cases) {
    std::vector<float> values(100);
    Integers expected(100);
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = some[i % some.size()];
      expected[i] = results[i % some.size()];
    }
    for (const char* source :
         {"x", "x + 0", "max(ceil(min(x, 0)) + floor(max(x, 0)), -4e9)",
          "cast(x, f64)", "cast(x, f64) + 0"}) {
      const Program program =
          GraphOf({{"x", kF32, {kDynamic}}},
                  Concat("y = cast(", source, ", ", to_string(dtype), ")"))
              .Compile();
      EXPECT_EQ(IntegersOf(Evaluate(program, {Floats({100}, values)})[0]),
                expected)
          << source << " to " << to_string(dtype);
    }
  }
}

TEST(Integers, ReduceAlongEitherAxis) {
  std::mt19937_64 random(3);
  for (const DType dtype : kTypes) {
    for (const auto& [lines, length] :
         {std::pair(1100, 3), {3, 70}, {40, 33}}) {
      const Integers values = RandomIntegers(dtype, lines * length, random);
      for (const int axis : {0, 1}) {
        Integers expected[4];
        for (int line = 0; line < lines; ++line) {
          Integers terms(length);
          Int128 sum = 0;
          for (int i = 0; i < length; ++i) {
            terms[i] = values[axis == 0 ? i * lines + line : line * length + i];
            sum += terms[i];
          }
          expected[0].push_back(Wrapped(sum, dtype));
          expected[1].push_back(Wrapped(sum, kI64) / length);
          expected[2].push_back(std::ranges::min(terms));
          expected[3].push_back(std::ranges::max(terms));
        }
        const Shape shape =
            axis == 0 ? Shape{length, lines} : Shape{lines, length};
        for (int i = 0; const char* name : {"sum", "mean", "min", "max"}) {
          const Program program =
              GraphOf({{"x", dtype, {kDynamic, kDynamic}}},
                      Concat("y = reduce_", name, "(x, [", axis, "])"))
                  .Compile();
          EXPECT_EQ(IntegersOf(Evaluate(
                        program, {IntegerBuffer(dtype, shape, values)})[0]),
                    expected[i++])
              << name << " of " << to_string(dtype);
        }
      }
    }
  }
}

TEST(Integers, FuseAndMayOverwriteTheirInputs) {
  const Program program =
      GraphOf({{"a", kI64, {3}}, {"b", kI64, {3}}},
              "s = a + b; y = s * 2 - a; z = s > 10 ? a : b", "s y z b")
          .Compile();
  EXPECT_EQ(program.kernel_count(), 1);
  Buffer a = IntegerBuffer(kI64, {3}, {1, 2, 3});
  Buffer b = IntegerBuffer(kI64, {3}, {5, 10, 20});
  Buffer y = BufferBuilder(kI64, {3}).Build();
  Buffer copy = BufferBuilder(kI64, {3}).Build();
  ASSERT_EQ(program.Run({a, b}, {a, y, b, copy}).message(), "");
  EXPECT_THAT(IntegersOf(a), ElementsAre(6, 12, 23));
  EXPECT_THAT(IntegersOf(y), ElementsAre(11, 22, 43));
  EXPECT_THAT(IntegersOf(b), ElementsAre(5, 2, 3));
  EXPECT_THAT(IntegersOf(copy), ElementsAre(5, 10, 20));
}

TEST(CheckedDivision, RefusesAQuotientThatDoesNotExist) {
  constexpr int64_t kCount = 1 << 19;
  for (const DType dtype : {kI8, kI32, kI64}) {
    const Program program =
        GraphOf({{"a", dtype, {kDynamic}}, {"b", dtype, {kDynamic}}},
                "y = div(a, b, checked = true)")
            .Compile();
    const int64_t lowest =
        Wrapped(Int128{1} << (8 * ElementBytes(dtype) - 1), dtype);
    Buffer y = BufferBuilder(dtype, {kCount}).Build();
    int tasks = 0;
    const auto run = [&](int64_t last_divisor) {
      Integers divisors(kCount, 2);
      divisors.back() = last_divisor;
      return program.Run(
          {IntegerBuffer(dtype, {kCount}, Integers(kCount, lowest)),
           IntegerBuffer(dtype, {kCount}, divisors)},
          {y}, CountingExecutor(2, tasks));
    };
    EXPECT_EQ(run(-2).message(), "");
    EXPECT_EQ(tasks, 2);
    EXPECT_EQ(IntegersOf(y).back(), lowest / -2);
    EXPECT_EQ(run(0).code(), StatusCode::kOutOfRange);
    EXPECT_TRUE(Says(run(0), {"division by zero"}));
    if (dtype == kI8) {
      EXPECT_EQ(run(-1).message(), "");
      EXPECT_EQ(IntegersOf(y).back(), lowest);
    } else {
      EXPECT_TRUE(Says(run(-1), {"overflows"}));
    }
  }
}

TEST(CheckedDivision, ChecksSizesAndLeavesFloats) {
  const Program program =
      GraphOf({{"x", kF32, {kDynamic}}},
              "n = shape(x, 0); y = div(12, n, checked = true)\n"
              "z = reshape(div(x, 0, checked = true), [div(n, 1, true)])",
              "y z")
          .Compile();
  const std::vector<Buffer> results = Evaluate(program, {Floats({2}, {1, -1})});
  EXPECT_THAT(IntegersOf(results[0]), ElementsAre(6));
  EXPECT_THAT(ValuesOf(results[1]), ElementsAre(INFINITY, -INFINITY));
  Buffer y = BufferBuilder(kI64, {}).Build();
  Buffer empty = Floats({0}, {});
  EXPECT_TRUE(Says(program.Run({empty}, {y, empty}), {"division by zero"}));
}

}  // namespace
}  // namespace jitkern::test
