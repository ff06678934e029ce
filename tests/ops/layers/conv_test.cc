#include "jitkern/conv.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "jitkern/c_api.h"
#include "tests/support/allocations.h"
#include "tests/support/dice.h"
#include "tests/support/errors.h"
#include "tests/support/executors.h"
#include "tests/support/flags.h"
#include "tests/support/guarded.h"

namespace jitkern::test {
namespace {

using testing::ElementsAre;

struct Images {
  int64_t size() const { return batch * channels * height * width; }
  int64_t At(int64_t image, int64_t channel, int64_t row,
             int64_t column) const {
    return layout == ImageLayout::kNHWC
               ? ((image * height + row) * width + column) * channels + channel
               : ((image * channels + channel) * height + row) * width + column;
  }
  template <class Visit>
  void ForEach(Visit visit) const {
    for (int64_t i = 0; i < size(); ++i)
      visit(i / width / height / channels, i / width / height % channels,
            i / width % height, i % width);
  }

  ImageLayout layout;
  int64_t batch, channels, height, width;
};

// One axis, by ONNX's definitions.
struct Axis {
  Axis(Window given, AutoPad auto_pad, int64_t size, bool transposed,
       bool ceil_mode)
      : window(given) {
    const int64_t reach = (window.size - 1) * window.dilation + 1;
    const int64_t stride = window.stride;
    const int64_t full = (size - 1) * stride + reach + window.output_padding;
    if (auto_pad != AutoPad::kNone) {
      outputs = transposed ? size * stride : (size + stride - 1) / stride;
      const int64_t all = std::max<int64_t>(
          transposed ? full - outputs : (outputs - 1) * stride + reach - size,
          0);
      window.pad_begin =
          auto_pad == AutoPad::kSameUpper ? all / 2 : all - all / 2;
      window.pad_end = all - window.pad_begin;
    } else if (transposed) {
      outputs = full - window.pad_begin - window.pad_end;
    } else {
      const double steps = static_cast<double>(size + window.pad_begin +
                                               window.pad_end - reach) /
                           static_cast<double>(stride);
      outputs = static_cast<int64_t>(ceil_mode ? std::ceil(steps)
                                               : std::floor(steps)) +
                1;
      if (ceil_mode && (outputs - 1) * stride >= size + window.pad_begin)
        --outputs;
    }
  }
  int64_t Input(int64_t output, int64_t tap) const {
    return output * window.stride + tap * window.dilation - window.pad_begin;
  }
  // -1 if no input gives this output through this tap.
  int64_t TransposedInput(int64_t output, int64_t tap) const {
    const int64_t place = output + window.pad_begin - tap * window.dilation;
    return place % window.stride == 0 ? place / window.stride : -1;
  }

  Window window;
  int64_t outputs;
};

WindowDesc DrawWindows(Dice& dice, bool transposed, bool pooling) {
  WindowDesc desc;
  desc.auto_pad = dice.OneIn(5)
                      ? dice.Pick({AutoPad::kSameUpper, AutoPad::kSameLower})
                      : AutoPad::kNone;
  for (Window* window : {&desc.height, &desc.width}) {
    *window = {dice.Pick({1, 1, 2, 3, 3, 3, 5, 7, 12}),
               dice.Pick({1, 1, 1, 1, 2, 2, 3, 4, 6}),
               dice.Pick({1, 1, 1, 2, 3})};
    const int64_t most =
        desc.auto_pad != AutoPad::kNone ? 0 : window->size - (pooling ? 1 : 0);
    window->pad_begin = dice.OneIn(3) ? 0 : dice.Between(0, most);
    window->pad_end = dice.OneIn(3) ? 0 : dice.Between(0, most);
    if (transposed)
      window->output_padding = dice.Between(0, window->stride - 1);
  }
  if (dice.OneIn(5)) desc.height = {};
  if (dice.OneIn(3)) desc.input_layout = ImageLayout::kNCHW;
  if (dice.OneIn(3)) desc.output_layout = ImageLayout::kNCHW;
  if (dice.OneIn(4))
    desc.input_layout = desc.output_layout = ImageLayout::kNCHW;
  return desc;
}

// Whole vectors of them can be cut into blocks.
int64_t DrawChannels(Dice& dice, int64_t most) {
  return dice.OneIn(4) ? 16 * dice.Between(1, 16) : dice.Between(1, most);
}

// Mostly small, but some are larger than a tile.
Images DrawImages(Dice& dice, const WindowDesc& desc, int64_t work_per_pixel) {
  Images x = {desc.input_layout, dice.Pick({1, 1, 2, 3}), desc.channels,
              dice.Between(1, dice.Pick({1, 8, 20, 90})),
              dice.Between(1, dice.Pick({8, 20, 90, 3000}))};
  const int64_t most_work = Quick() ? 30'000 : 3'000'000;
  while (x.batch * x.height * x.width * work_per_pixel > most_work &&
         x.height * x.width > 1) {
    int64_t& size = dice.OneIn(2) ? x.height : x.width;
    size = (size + 1) / 2;
  }
  return x;
}

double Activate(const ConvDesc& desc, double x) {
  using enum ConvActivation;
  switch (desc.activation) {
    case kRelu:
      return std::max(x, 0.0);
    case kClip:
      return std::clamp<double>(x, desc.min, desc.max);
    case kLeakyRelu:
      return x < 0 ? x * desc.alpha : x;
    case kHardSwish:
      return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case kSilu:
      return x / (1 + std::exp(-x));
    case kGelu:
      return x * std::erfc(-x / std::sqrt(2.0)) / 2;
    case kSigmoid:
      return 1 / (1 + std::exp(-x));
    case kTanh:
      return std::tanh(x);
    default:
      return x;
  }
}

ConvDesc DrawConv(Dice& dice) {
  const bool transposed = dice.OneIn(4);
  ConvDesc desc = {DrawWindows(dice, transposed, false)};
  desc.transposed = transposed;
  const bool depthwise = dice.OneIn(4);
  desc.groups =
      depthwise ? DrawChannels(dice, 150) : dice.Pick({1, 1, 1, 2, 3});
  desc.channels =
      desc.groups * (depthwise ? 1 : dice.Between(1, dice.Pick({4, 20, 200})));
  desc.out_channels =
      desc.groups * (depthwise ? dice.Pick({1, 1, 1, 2})
                               : dice.Between(1, dice.Pick({4, 40, 200})));
  desc.residual = dice.OneIn(3);
  if (dice.OneIn(2))
    desc.activation = static_cast<ConvActivation>(
        dice.Between(0, static_cast<int>(ConvActivation::kTanh)));
  desc.min = -0.5F, desc.max = 2, desc.alpha = 0.2F;
  desc.exact = true;
  return desc;
}

// Most of these sum over the channels first.
ConvDesc DrawNarrowingConv(Dice& dice) {
  ConvDesc desc = {DrawWindows(dice, true, false)};
  desc.transposed = true;
  desc.input_layout = ImageLayout::kNCHW;
  desc.groups = dice.Between(1, 2);
  desc.out_channels = desc.groups * dice.Between(1, 2);
  desc.channels = dice.Pick({1, 4, 4}) * desc.out_channels * desc.height.size *
                  desc.width.size;
  return desc;
}

// Each place of its cells has whole strips of columns, so it may skip some.
ConvDesc DrawWideningConv(Dice& dice) {
  ConvDesc desc = {DrawWindows(dice, true, false)};
  desc.transposed = true;
  desc.channels = dice.Between(1, 3);
  desc.out_channels = 192;
  return desc;
}

// Its padding crops whole cells from each row of planes.
ConvDesc DrawCroppingConv(Dice& dice) {
  ConvDesc desc = {
      {.channels = 32, .height = {2, 2}, .input_layout = ImageLayout::kNCHW}};
  desc.width = {2, 2, 1, dice.Between(2, 5), dice.Between(2, 9)};
  desc.transposed = true;
  desc.out_channels = 16;
  return desc;
}

// Most of these take Winograd's method, and the widest have several sheets.
ConvDesc DrawWinogradConv(Dice& dice) {
  ConvDesc desc = DrawConv(dice);
  for (Window* window : {&desc.height, &desc.width}) {
    *window = {3, 1, 1, std::min<int64_t>(window->pad_begin, 3),
               std::min<int64_t>(window->pad_end, 3)};
  }
  desc.transposed = desc.exact = false;
  desc.groups = 1;
  desc.channels = dice.Between(8, 40);
  desc.out_channels = dice.OneIn(6) ? 192 : dice.Between(8, 50);
  return desc;
}

// Has so many times the usual work.
template <ConvDesc (*kDraw)(Dice&), int kScale = 1>
void CheckConv(Dice& dice) {
  const ConvDesc desc = kDraw(dice);
  const int64_t inputs = desc.channels / desc.groups;
  const int64_t outputs = desc.out_channels / desc.groups;
  const Images filters = {
      ImageLayout::kNCHW, desc.transposed ? desc.channels : desc.out_channels,
      desc.transposed ? outputs : inputs, desc.height.size, desc.width.size};
  const Images in = DrawImages(
      dice, desc,
      filters.size() / kScale *
          (desc.transposed ? desc.height.stride * desc.width.stride : 1));
  const Axis down(desc.height, desc.auto_pad, in.height, desc.transposed,
                  false);
  const Axis across(desc.width, desc.auto_pad, in.width, desc.transposed,
                    false);
  const Conv conv(desc);
  if (down.outputs < 1 || across.outputs < 1) {
    ASSERT_TRUE(Refuses(
        [&] {
          conv.output_size({in.height, in.width});
        },
        {"padding"}));
    return;
  }
  const Images out = {desc.output_layout, in.batch, desc.out_channels,
                      down.outputs, across.outputs};
  const Guard guard = dice.Pick({Guard::kAfter, Guard::kBefore});
  const Guarded<float> x(dice.Floats(in.size()), guard),
      weights(dice.Floats(filters.size()), guard),
      bias(dice.Floats(out.channels), guard),
      residual(dice.Floats(out.size()), guard), y(out.size(), guard);
  const std::vector<float> scale = dice.Floats(out.channels),
                           shift = dice.Floats(out.channels),
                           mean = dice.Floats(out.channels),
                           variance(out.channels, 3.5F);
  const BatchNorm norm = {scale.data(), shift.data(), mean.data(),
                          variance.data(), 0.5F};
  const bool has_bias = dice.OneIn(2), has_norm = dice.OneIn(4);
  // Packed weights serve every layout and activation.
  ConvDesc other = desc;
  other.input_layout = other.output_layout =
      dice.Pick({ImageLayout::kNCHW, ImageLayout::kNHWC});
  other.activation = ConvActivation::kNone;
  const ConvWeights packed =
      Conv(other).Pack(weights.data(), has_bias ? bias.data() : nullptr,
                       has_norm ? &norm : nullptr);
  ConvArgs args = {{in.batch, in.height, in.width, x.data(), y.data()},
                   &packed,
                   desc.residual ? residual.data() : nullptr};
  conv.Run(args);
  // Winograd's method has a wider bound, which this is well within.
  const double tolerance = desc.exact || desc.transposed ? 1e-6 : 4e-6;
  out.ForEach([&](int64_t image, int64_t channel, int64_t row, int64_t column) {
    double sum = has_bias ? bias[channel] : 0, magnitude = 3;
    for (int64_t i = 0; i < filters.height; ++i) {
      for (int64_t j = 0; j < filters.width; ++j) {
        const int64_t v =
            desc.transposed ? down.TransposedInput(row, i) : down.Input(row, i);
        const int64_t u = desc.transposed ? across.TransposedInput(column, j)
                                          : across.Input(column, j);
        if (v < 0 || v >= in.height || u < 0 || u >= in.width) continue;
        for (int64_t k = 0; k < inputs; ++k) {
          const int64_t from = channel / outputs * inputs + k;
          const double term =
              double{x[in.At(image, from, v, u)]} *
              weights[desc.transposed
                          ? filters.At(from, channel % outputs, i, j)
                          : filters.At(channel, k, i, j)];
          sum += term, magnitude += std::abs(term);
        }
      }
    }
    if (has_norm)
      sum = (sum - mean[channel]) / 2 * scale[channel] + shift[channel];
    const int64_t at = out.At(image, channel, row, column);
    if (testing::Test::HasFailure()) return;
    ASSERT_NEAR(y[at], Activate(desc, sum + (desc.residual ? residual[at] : 0)),
                tolerance * magnitude)
        << "at " << at;
  });

  const Executor executor = Backwards(static_cast<int>(dice.Between(2, 7)));
  const Guarded<char> workspace(conv.workspace_size(executor), guard);
  const Guarded<float> again(out.size(), guard);
  args.y = again.data(), args.workspace = workspace.data(),
  args.workspace_bytes = workspace.size();
  EXPECT_EQ(CountAllocations([&] { conv.Run(args, executor); }), 0);
  EXPECT_TRUE(again.values() == y.values()) << "threads changed the result";
}

void CheckPooling(Dice& dice) {
  PoolingDesc desc = {DrawWindows(dice, false, true),
                      dice.Pick({PoolingKind::kMax, PoolingKind::kAverage}),
                      dice.OneIn(2), dice.OneIn(2), dice.OneIn(8)};
  desc.channels = DrawChannels(dice, dice.Pick({4, 40, 150}));
  const Images in = DrawImages(
      dice, desc, desc.channels * desc.height.size * desc.width.size);
  const AutoPad auto_pad = desc.global ? AutoPad::kNone : desc.auto_pad;
  const Axis down(desc.global ? Window{in.height} : desc.height, auto_pad,
                  in.height, false, desc.ceil_mode);
  const Axis across(desc.global ? Window{in.width} : desc.width, auto_pad,
                    in.width, false, desc.ceil_mode);
  const Pooling pooling(desc);
  if (down.outputs < 1 || across.outputs < 1) {
    ASSERT_TRUE(Refuses(
        [&] {
          pooling.output_size({in.height, in.width});
        },
        {"padding"}));
    return;
  }
  const Images out = {desc.output_layout, in.batch, in.channels, down.outputs,
                      across.outputs};
  const Guard guard = dice.Pick({Guard::kAfter, Guard::kBefore});
  const Executor executor = Backwards(static_cast<int>(dice.Between(1, 4)));
  const Guarded<float> x(dice.Floats(in.size()), guard), y(out.size(), guard);
  const Guarded<char> workspace(pooling.workspace_size(executor), guard);
  pooling.Run({in.batch, in.height, in.width, x.data(), y.data(),
               workspace.data(), workspace.size()},
              executor);
  out.ForEach([&](int64_t image, int64_t channel, int64_t row, int64_t column) {
    double sum = 0, count = 0, most = -INFINITY;
    for (int64_t i = 0; i < down.window.size; ++i) {
      for (int64_t j = 0; j < across.window.size; ++j) {
        const int64_t v = down.Input(row, i), u = across.Input(column, j);
        if (v >= 0 && v < in.height && u >= 0 && u < in.width) {
          const double value = x[in.At(image, channel, v, u)];
          sum += value, most = std::max(most, value), ++count;
        } else if (desc.count_include_pad &&
                   v < in.height + down.window.pad_end &&
                   u < in.width + across.window.pad_end) {
          ++count;
        }
      }
    }
    const float result = y[out.At(image, channel, row, column)];
    if (testing::Test::HasFailure()) return;
    if (desc.kind == PoolingKind::kMax) {
      ASSERT_EQ(result, most);
    } else {  // a dilated window may miss the image
      ASSERT_NEAR(result, sum / std::max(count, 1.0), 1e-6);
    }
  });
}

void CheckCases(void (*check)(Dice&), int64_t usual) {
  for (int64_t i = 0; i < CaseCount(Quick() ? usual / 10 : usual) &&
                      !testing::Test::HasFailure();
       ++i) {
    SCOPED_TRACE(testing::Message() << "--cases=1 --seed=" << Seed() + i);
    Dice dice(Seed() + i);
    check(dice);
  }
}

TEST(Conv, IsAccurateOnRandomGeometries) {
  CheckCases(CheckConv<DrawConv>, 500);
}
TEST(Conv, IsAccurateFromManyChannelsToFew) {
  CheckCases(CheckConv<DrawNarrowingConv>, 200);
}
TEST(Conv, IsAccurateFromFewChannelsToMany) {
  CheckCases(CheckConv<DrawWideningConv>, 60);
}
TEST(Conv, IsAccurateWhereWholeCellsAreCropped) {
  CheckCases(CheckConv<DrawCroppingConv>, 150);
}
TEST(Conv, IsAccurateByWinogradsMethod) {
  CheckCases(CheckConv<DrawWinogradConv, 8>, 30);
}
TEST(Pooling, IsAccurateOnRandomGeometries) { CheckCases(CheckPooling, 300); }

std::vector<float> Pool(const PoolingDesc& desc, const std::vector<float>& x) {
  const Pooling pooling(desc);
  std::vector<float> y(pooling.output_size({1, std::ssize(x)}).width);
  pooling.Run({.width = std::ssize(x), .x = x.data(), .y = y.data()});
  return y;
}

TEST(Pooling, StartsNoWindowInThePaddingAtTheEnd) {
  EXPECT_THAT(Pool({{.channels = 1, .width = {3, 2, 1, 1, 1}},
                    PoolingKind::kAverage,
                    true,
                    true},
                   {2, 4, 6, 8}),
              ElementsAre(2, 6, 4));
  EXPECT_THAT(
      Pool({{.channels = 1, .width = {2, 2, 1, 1, 1}}, PoolingKind::kMax, true},
           {1, 2, 3, 4, 5}),
      ElementsAre(1, 3, 5));
}

TEST(Pooling, AMaximumKeepsANanInEveryPlaceOfItsWindow) {
  for (const ImageLayout layout : {ImageLayout::kNCHW, ImageLayout::kNHWC}) {
    const Images in = {layout, 1, 2, 3, 70};
    const Images out = {layout, 1, 2, 1, 68};
    const Pooling pooling(
        PoolingDesc{{in.channels, {3}, {3}, AutoPad::kNone, layout, layout}});
    for (int64_t row = 0; row < in.height; ++row) {
      std::vector<float> x(in.size(), 1), y(out.size());
      x[in.At(0, 1, row, 20)] = NAN;
      pooling.Run({1, in.height, in.width, x.data(), y.data()});
      out.ForEach([&](int64_t, int64_t channel, int64_t, int64_t column) {
        EXPECT_EQ(std::isnan(y[out.At(0, channel, 0, column)]),
                  channel == 1 && column >= 18 && column <= 20);
      });
    }
  }
}

TEST(Conv, ALargeValueSpoilsNoOutputThatDoesNotSeeIt) {
  const Conv conv({{.channels = 1, .height = {3}, .width = {3}}, 1});
  std::vector<float> x(64, 0.001F), ones(9, 1), y(36);
  x[0] = 1e6F;
  const ConvWeights weights = conv.Pack(ones.data());
  conv.Run({{1, 8, 8, x.data(), y.data()}, &weights});
  y.erase(y.begin());
  EXPECT_THAT(y, testing::Each(testing::FloatEq(0.009F)));
}

TEST(Conv, NamesWhatIsImpossible) {
  EXPECT_TRUE(Refuses(
      [] {
        Conv({{.channels = 6}, 8, 4});
      },
      {"groups = 4", "channels = 6"}));
  EXPECT_TRUE(Refuses(
      [] {
        Conv({{.channels = 1, .width = {3, 0}}, 1});
      },
      {"width.stride = 0"}));
  EXPECT_TRUE(Refuses(
      [] {
        Pooling({{.channels = 1, .width = {2, 1, 1, 2}}});
      },
      {"padding of 2"}));
  const Conv conv({{.channels = 1, .width = {3, 1, 2}}, 1});
  std::vector<float> x(8), y(8, 7);
  const ConvWeights weights = conv.Pack(x.data());
  const ConvWeights others = Conv({{.channels = 2}, 1}).Pack(x.data());
  EXPECT_TRUE(Refuses(
      [&] {
        conv.Run({{1, 1, 4, x.data(), y.data()}, &weights});
      },
      {"width is 4", "spans 5"}));
  EXPECT_TRUE(Refuses(
      [&] {
        conv.Run({{1, 1, 8, x.data(), y.data()}, &others});
      },
      {"packed for other"}));
  EXPECT_TRUE(Refuses(
      [&] {
        conv.Run({{1, 1, 8, y.data(), y.data()}, &weights});
      },
      {"overlaps"}));
  EXPECT_TRUE(Refuses(
      [&] {
        conv.Run({{1, 1, 8, x.data(), y.data(), x.data(), 4}, &weights});
      },
      {"workspace"}));
  EXPECT_THAT(y, testing::Each(7));
}

TEST(CApi, ConvolvesWithDilationAndUnevenPaddingAndThenPools) {
  jk_conv_desc desc = JK_CONV_DESC;
  desc.windows.channels = desc.out_channels = 1;
  desc.windows.width = {3, 1, 2, 1, 2, 0};
  const float x[] = {1, 2, 3, 4, 5}, ones[] = {1, 1, 1};
  float y[4], most[3];
  jk_conv* conv;
  jk_conv_weights* weights;
  jk_image_size size;
  ASSERT_EQ(jk_conv_create(&desc, &conv), JK_OK);
  ASSERT_EQ(jk_conv_pack(conv, ones, nullptr, nullptr, &weights), JK_OK);
  ASSERT_EQ(jk_conv_output_size(conv, {1, 5}, &size), JK_OK);
  jk_image_args args = JK_IMAGE_ARGS;
  ASSERT_EQ(jk_conv_workspace_size(conv, nullptr, &args.workspace_bytes),
            JK_OK);
  std::vector<char> workspace(args.workspace_bytes);
  args.width = 5, args.x = x, args.y = y, args.workspace = workspace.data();
  EXPECT_NE(jk_conv_run(conv, nullptr, &args, nullptr, nullptr), JK_OK);
  ASSERT_EQ(jk_conv_run(conv, weights, &args, nullptr, nullptr), JK_OK);
  EXPECT_THAT(y, ElementsAre(6, 9, 6, 8));

  jk_pooling_desc pairs = JK_POOLING_DESC;
  pairs.windows.channels = 1, pairs.windows.width.size = 2;
  jk_pooling* pooling;
  ASSERT_EQ(jk_pooling_create(&pairs, &pooling), JK_OK);
  args = JK_IMAGE_ARGS;
  args.width = size.width, args.x = y, args.y = most;
  ASSERT_EQ(jk_pooling_run(pooling, &args, nullptr), JK_OK);
  EXPECT_THAT(most, ElementsAre(9, 9, 8));
  jk_pooling_destroy(pooling);
  jk_conv_weights_destroy(weights);
  jk_conv_destroy(conv);
}

}  // namespace
}  // namespace jitkern::test
