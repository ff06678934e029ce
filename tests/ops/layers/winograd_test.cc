// The promises that Winograd's method must keep. conv_test.cc has its
// geometries.
#include <gtest/gtest.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <vector>

#include "helper/runtime/tier.h"
#include "jit/conv/winograd.h"
#include "jitkern/c_api.h"
#include "jitkern/conv.h"
#include "ops/conv/engine.h"
#include "tests/support/dice.h"
#include "tests/support/executors.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

// A padded convolution of one square NHWC image.
class Layer {
 public:
  static constexpr int64_t kChannels = 32;
  static constexpr int64_t kTaps = 9;

  explicit Layer(int tile)
      : tile(tile),
        x(side * side * kChannels, 0.001F),
        weights(Dice(Seed()).Floats(kChannels * kChannels * kTaps)) {}

  static ConvDesc Desc(bool exact) {
    const Window window = {3, 1, 1, 1, 1};
    ConvDesc desc = {{kChannels, window, window}, kChannels};
    desc.exact = exact;
    return desc;
  }

  float& At(int64_t row, int64_t column, int64_t channel) {
    return x[(row * side + column) * kChannels + channel];
  }

  std::vector<float> Run(bool exact = false,
                         const Executor& executor = {}) const {
    const internal::ConvEngine engine(Desc(exact));
    // Two rows of outputs would waste half of each large tile.
    const ImageSize packed_for = {tile == kSmallTile ? 2 : 64, 512};
    const ConvWeights packed =
        engine.Pack({{weights.data()}}, {}, {.input = packed_for});
    std::vector<float> y(x.size());
    engine.Run({{1, side, side, x.data(), y.data()}, &packed}, executor);
    return y;
  }

  // The most that an output is off, in units of the manual's w * X. One whose
  // exact value is not finite must be that value.
  double WorstError() const {
    std::vector<double> largest(kChannels, 0);
    std::vector<double> importance(kChannels, 0x1p-40);
    const int64_t depth = kChannels * kTaps;
    for (int64_t i = 0; i < std::ssize(weights); ++i)
      largest[i / depth] = std::fmax(largest[i / depth], std::abs(weights[i]));
    for (int64_t i = 0; i < std::ssize(weights); ++i) {
      double& own = importance[i / kTaps % kChannels];
      own = std::fmax(own, std::abs(weights[i]) / largest[i / depth]);
    }
    const std::vector<float> y = Run();
    double worst = 0;
    for (int64_t at = 0; at < std::ssize(y); ++at) {
      const int64_t filter = at % kChannels;
      double sum = 0;
      double magnitude = 0;
      for (int64_t tap = 0; tap < kTaps; ++tap) {
        const int64_t row = at / kChannels / side + tap / 3 - 1;
        const int64_t column = at / kChannels % side + tap % 3 - 1;
        if (row < 0 || row >= side || column < 0 || column >= side) continue;
        for (int64_t c = 0; c < kChannels; ++c) {
          const double input = x[(row * side + column) * kChannels + c];
          sum += input * weights[filter * depth + c * kTaps + tap];
          magnitude += std::abs(input) * importance[c];
        }
      }
      if (y[at] == sum || (std::isnan(y[at]) && std::isnan(sum))) continue;
      const double error = std::abs(y[at] - sum) / largest[filter] / magnitude;
      worst = std::isnan(error) ? INFINITY : std::max(worst, error);
    }
    return worst;
  }

  const int tile;
  const int64_t side = 19;
  std::vector<float> x;
  std::vector<float> weights;
};

// The manual's bound is for the worst case of every rounding. These cases stay
// far within it.
constexpr double kUsualError = 0x1p-22;
constexpr double kErrorBesideOutliers = 0x1p-17;
static_assert(kErrorBesideOutliers < 16 * (Layer::kChannels + 20) * 0x1p-24);

class WinogradTile : public testing::TestWithParam<int> {
 protected:
  Layer layer_{GetParam()};
  Dice dice_{Seed() + 1};
};

bool HasGeneratedCode() { return TierNames(GetRuntime()).front() == "JitCode"; }

TEST_P(WinogradTile, IsTheDefaultWhereCodeIsGenerated) {
  layer_.x = dice_.Floats(std::ssize(layer_.x));
  EXPECT_EQ(layer_.Run() != layer_.Run(/*exact=*/true), HasGeneratedCode());
  EXPECT_LT(layer_.WorstError(), kUsualError);
}

TEST_P(WinogradTile, KeepsItsBoundBesideAnOutlierOfAnySize) {
  const int steps = Quick() || !HasGeneratedCode() ? 2 : 20;
  for (int step = 1; step <= steps; ++step) {
    const auto outlier =
        static_cast<float>(1e-3 * std::pow(1e9, 1.0 * step / steps));
    for (const int64_t channels : {int64_t{1}, Layer::kChannels}) {
      Layer layer = layer_;
      std::fill_n(&layer.At(dice_.Between(0, layer.side - 1),
                            dice_.Between(0, layer.side - 1), 0),
                  channels, outlier);
      EXPECT_LT(layer.WorstError(), kErrorBesideOutliers)
          << outlier << " in " << channels << " channels";
    }
  }
}

TEST_P(WinogradTile, SeesAnOutlierBehindAChannelOfAnotherScale) {
  for (size_t i = 0; i < layer_.x.size(); i += Layer::kChannels)
    layer_.x[i] = 1e6F;
  for (size_t i = 0; i < layer_.weights.size(); ++i) {
    if (i / Layer::kTaps % Layer::kChannels == 0) layer_.weights[i] *= 1e-9F;
  }
  layer_.At(5, 6, 7) = 1e4F;
  EXPECT_LT(layer_.WorstError(), kErrorBesideOutliers);
}

TEST_P(WinogradTile, SeesAnOutlierBehindChannelsThatItsFilterIgnores) {
  constexpr int64_t kOwn = 7;
  for (int64_t i = 0; i < std::ssize(layer_.weights); ++i) {
    const int64_t kernel = i / Layer::kTaps;
    layer_.weights[i] = kernel / Layer::kChannels == kernel % Layer::kChannels;
  }
  for (size_t i = 0; i < layer_.x.size(); ++i) {
    if (i % Layer::kChannels != kOwn) layer_.x[i] = 1e4F;
  }
  layer_.At(5, 5, kOwn) = 1e4F;
  const int64_t beside = (5 * layer_.side + 7) * Layer::kChannels + kOwn;
  EXPECT_NEAR(layer_.Run()[beside], 0.009, 1e-8);
}

TEST_P(WinogradTile, SeesAnOutlierBehindOneLoudChannelOfAnotherFilter) {
  for (size_t i = 0; i < layer_.x.size(); i += Layer::kChannels)
    layer_.x[i] = 3e4F;
  for (int64_t i = Layer::kChannels * Layer::kTaps;
       i < std::ssize(layer_.weights); ++i) {
    if (i / Layer::kTaps % Layer::kChannels == 0) layer_.weights[i] = 0;
  }
  const int64_t beside = (5 * layer_.side + 7) * Layer::kChannels + 1;
  const float wanted = layer_.Run(/*exact=*/true)[beside];
  layer_.At(5, 5, 7) = 1e6F;
  EXPECT_NEAR(layer_.Run()[beside], wanted, 1e-7);
}

TEST_P(WinogradTile, CountsExactlyWithWholeWeights) {
  std::ranges::fill(layer_.weights, 1);
  for (float& x : layer_.x) x = dice_.OneIn(2);
  EXPECT_EQ(layer_.Run(), layer_.Run(/*exact=*/true));
}

TEST(Winograd, LeavesScatteredPointsToTheDirectMethod) {
  Layer layer(kLargeTile);
  Dice dice(1);
  std::ranges::fill(layer.x, 0);
  for (int64_t pixel = 0; pixel < layer.side * layer.side; pixel += 23)
    std::ranges::copy(dice.Floats(Layer::kChannels), &layer.At(0, pixel, 0));
  EXPECT_EQ(layer.Run(), layer.Run(/*exact=*/true));
}

TEST(Winograd, KeepsAnImageOfOneColourFlat) {
  const Layer layer(kLargeTile);
  const Conv conv({{Layer::kChannels, {3}, {3}}, Layer::kChannels});
  const ConvWeights packed = conv.Pack(layer.weights.data());
  std::vector<float> y((layer.side - 2) * (layer.side - 2) * Layer::kChannels);
  conv.Run({{1, layer.side, layer.side, layer.x.data(), y.data()}, &packed});
  EXPECT_TRUE(std::equal(y.begin() + Layer::kChannels, y.end(), y.begin()));
}

TEST_P(WinogradTile, LeavesAWindowOfZerosZero) {
  std::ranges::fill(layer_.x, 0);
  layer_.At(5, 6, 7) = 1;
  EXPECT_LT(layer_.WorstError(), kErrorBesideOutliers);
}

TEST_P(WinogradTile, KeepsInfinitiesAndNansToTheirWindows) {
  layer_.At(0, 0, 3) = INFINITY;
  layer_.At(4, 5, 31) = NAN;
  layer_.At(layer_.side - 1, layer_.side - 2, 0) = -INFINITY;
  EXPECT_LT(layer_.WorstError(), kUsualError);
}

TEST_P(WinogradTile, OverflowsOnlyWhereTheProductsDo) {
  std::ranges::fill(layer_.x, FLT_MAX);
  for (float& weight : layer_.weights) weight *= 1e-4F;
  EXPECT_LT(layer_.WorstError(), kUsualError);

  // A channel that counts for nothing is transformed all the same.
  for (size_t i = 0; i < layer_.x.size(); ++i) {
    if (i % Layer::kChannels != 0) layer_.x[i] = 1;
  }
  for (size_t i = 0; i < layer_.weights.size(); ++i) {
    if (i / Layer::kTaps % Layer::kChannels == 0) layer_.weights[i] = 0;
  }
  EXPECT_LT(layer_.WorstError(), kUsualError);
}

TEST_P(WinogradTile, LeavesHugeAndInfiniteWeightsToTheDirectMethod) {
  for (const float weight : {FLT_MAX, INFINITY, NAN}) {
    layer_.weights[1000] = weight;
    const std::vector<float> y = layer_.Run();
    EXPECT_EQ(std::memcmp(y.data(), layer_.Run(/*exact=*/true).data(),
                          y.size() * sizeof(float)),
              0);
  }
}

TEST_P(WinogradTile, GivesTheSameBitsOnAnyThreadsWhereSomeTilesAreOutOfRange) {
  layer_.x = dice_.Floats(std::ssize(layer_.x));
  for (int i = 0; i < 6; ++i)
    layer_.x[dice_.Between(0, std::ssize(layer_.x) - 1)] = 1e30F;
  const std::vector<float> y = layer_.Run();
  for (const int threads : {2, 3, 7})
    EXPECT_TRUE(layer_.Run(false, Backwards(threads)) == y) << threads;
}

INSTANTIATE_TEST_SUITE_P(Both, WinogradTile,
                         testing::Values(kSmallTile, kLargeTile));

// Sums of small integers are exact, and the large tile's weights are not.
TEST(Winograd, IsLeftOutOfAnExactConvWhoeverPackedItsWeights) {
  Layer layer(kLargeTile);
  layer.x = Dice(Seed()).Floats(std::ssize(layer.x), 9);
  for (float& input : layer.x) input = std::round(input);
  for (float& weight : layer.weights) weight = std::round(9 * weight);
  const ConvWeights packed =
      Conv(Layer::Desc(/*exact=*/false)).Pack(layer.weights.data());
  std::vector<float> y(layer.x.size());
  Conv(Layer::Desc(/*exact=*/true))
      .Run({{1, layer.side, layer.side, layer.x.data(), y.data()}, &packed});
  EXPECT_TRUE(
      std::ranges::all_of(y, [](float v) { return v == std::round(v); }));

  jk_conv_desc desc = JK_CONV_DESC;
  desc.windows.channels = desc.out_channels = Layer::kChannels;
  desc.windows.height = desc.windows.width = {3, 1, 1, 1, 1, 0};
  jk_conv* conv;
  jk_conv_weights* weights;
  ASSERT_EQ(jk_conv_create_exact(&desc, &conv), JK_OK);
  ASSERT_EQ(
      jk_conv_pack(conv, layer.weights.data(), nullptr, nullptr, &weights),
      JK_OK);
  std::vector<float> from_c(y.size());
  jk_image_args args = JK_IMAGE_ARGS;
  args.height = args.width = layer.side;
  args.x = layer.x.data();
  args.y = from_c.data();
  EXPECT_EQ(jk_conv_run(conv, weights, &args, nullptr, nullptr), JK_OK);
  EXPECT_TRUE(from_c == y);
  jk_conv_weights_destroy(weights);
  jk_conv_destroy(conv);
}

}  // namespace
}  // namespace jitkern::test
