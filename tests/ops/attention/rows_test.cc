// Rope and Converter.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>

#include "jit/base/narrow_float.h"
#include "jit/base/text.h"
#include "jitkern/attention.h"
#include "tests/ops/attention/heads.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

double Rounded(double value, DType type) {
  alignas(double) char element[sizeof(double)];
  NarrowElement(value, element, type, 0);
  return ElementAt(element, type, 0);
}

void TryRope(Dice& dice) {
  RopeDesc desc;
  desc.head_size = dice.OneIn(9) ? 600 : 2 * dice.Between(1, 70);
  desc.rotary_size =
      dice.OneIn(2) ? 0 : 2 * dice.Between(1, desc.head_size / 2);
  if (desc.rotary_size > 0) desc.head_size += dice.Between(0, 1);
  desc.interleaved = dice.OneIn(2);
  desc.out = dice.Pick({DType::kF32, DType::kF16, DType::kBF16});
  const Rope rope(desc);
  const int64_t pairs = rope.desc().rotary_size / 2;

  const Row counts = {1, dice.Between(1, 4), dice.Between(1, 5)};
  Heads x(dice, DType::kF32, counts, desc.head_size);
  Heads y(dice, desc.out, counts, desc.head_size);
  Dice twin = dice;
  Heads cos(dice, DType::kF32, {1, counts.token, 1}, pairs, true);
  Heads sin(twin, DType::kF32, {1, counts.token, 1}, pairs, true);
  for (Heads* array : {&x, &cos, &sin}) {
    array->Fill([&](Row, int64_t) { return dice.Real(); });
  }
  RopeArgs args = {counts.token,      counts.head,       x.data<float>(),
                   cos.data<float>(), sin.data<float>(), y.data(),
                   x.given(),         y.given(),         cos.given().token};
  rope.Run(args);

  y.ForEachRow([&](Row row) {
    for (int64_t i = 0; i < desc.head_size; ++i) {
      double expected = x.Get(row, i);
      if (i < 2 * pairs) {
        const int64_t pair = desc.interleaved ? i / 2 : i % pairs;
        const int64_t other =
            desc.interleaved ? i ^ 1 : (i + pairs) % (2 * pairs);
        const Row angle = {0, row.token, 0};
        expected = expected * cos.Get(angle, pair) + (other > i ? -1 : 1) *
                                                         x.Get(row, other) *
                                                         sin.Get(angle, pair);
      }
      ASSERT_GE(y.Get(row, i), Rounded(expected - 2e-7, desc.out));
      ASSERT_LE(y.Get(row, i), Rounded(expected + 2e-7, desc.out));
    }
  });
  if (desc.out == DType::kF32) {
    args.y = x.data();
    args.y_strides = args.x_strides;
    rope.Run(args);
    x.ForEachRow([&](Row row) {
      for (int64_t i = 0; i < desc.head_size; ++i) {
        ASSERT_EQ(x.Get(row, i), y.Get(row, i)) << "in place";
      }
    });
  }
  ASSERT_TRUE(y.Reset());
}

TEST(Rope, TurnsStridedHeadsIntoAnyCache) {
  for (int64_t i = 0; i < CaseCount(Quick() ? 30 : 400) && !HasFailure(); ++i) {
    SCOPED_TRACE(Concat("--seed=", Seed() + i));
    Dice dice(Seed() + i);
    TryRope(dice);
  }
}

// Few bits make ties common, and the range covers subnormals and overflow.
double DrawElement(Dice& dice) {
  if (dice.OneIn(20))
    return dice.Pick<double>({NAN, INFINITY, -INFINITY, -0.0});
  const int bits = dice.Pick({9, 12, 52});
  const int64_t exponent =
      dice.OneIn(4) ? dice.Between(-150, 130) : dice.Between(-26, 17);
  return std::ldexp(std::round(std::ldexp(dice.Real(), bits)),
                    static_cast<int>(exponent) - bits);
}

TEST(Converter, RoundsToTheNearestBetweenAnyTypes) {
  constexpr DType kTypes[] = {DType::kF32, DType::kF64, DType::kF16,
                              DType::kBF16};
  Dice dice(Seed());
  for (const DType from : kTypes) {
    for (const DType to : kTypes) {
      SCOPED_TRACE(Concat(to_string(from), " to ", to_string(to)));
      const Converter converter(from, to);
      for (int i = 0; i < (Quick() ? 3 : 40) && !HasFailure(); ++i) {
        const Row counts = {1, dice.Between(1, 3), dice.Between(1, 3)};
        const int64_t size = dice.Between(1, dice.Pick({20, 300}));
        Heads x(dice, from, counts, size, true);
        Heads y(dice, to, counts, size);
        x.Fill([&](Row, int64_t) { return DrawElement(dice); });
        converter.Run({counts.token, counts.head, size, x.data(), y.data(),
                       x.given(), y.given()});
        y.ForEachRow([&](Row row) {
          for (int64_t at = 0; at < size; ++at) {
            const double expected = Rounded(x.Get(row, at), to);
            const double got = y.Get(row, at);
            ASSERT_TRUE(std::isnan(expected)
                            ? std::isnan(got)
                            : got == expected &&
                                  std::signbit(got) == std::signbit(expected))
                << x.Get(row, at) << " gave " << got << ", not " << expected;
          }
        });
        ASSERT_TRUE(y.Reset());
      }
    }
  }
}

TEST(Converter, GivesKnownBits) {
  const float x[] = {1, -2.5F, 65520, 1 + 0x1p-8F, 0x1p-24F};
  uint16_t y[5];
  Converter(DType::kF32, DType::kF16).Run(x, y, 5);
  EXPECT_THAT(y, testing::ElementsAre(0x3c00, 0xc100, 0x7c00, 0x3c04, 1));
  Converter(DType::kF32, DType::kBF16).Run(x, y, 5);
  EXPECT_THAT(y, testing::ElementsAre(0x3f80, 0xc020, 0x4780, 0x3f80, 0x3380));
}

}  // namespace
}  // namespace jitkern::test
