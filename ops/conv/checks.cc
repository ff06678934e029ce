#include "ops/conv/checks.h"

#include <cmath>

#include "jit/base/arithmetic.h"
#include "jit/base/error.h"
#include "jit/conv/geometry.h"
#include "jitkern/tensor.h"

namespace jitkern::internal {
namespace {

// These keep every product of a description's sizes within 64 bits.
constexpr int64_t kMaxChannels = 1 << 20;
constexpr int64_t kMaxReach = 1 << 16;
constexpr int64_t kMaxWindowFloats = 1 << 28;

void CheckWindow(const char* owner, const char* axis, const Window& window,
                 AutoPad auto_pad, bool transposed) {
  const auto check = [&](const char* field, int64_t value, int64_t low,
                         int64_t high = kMaxReach) {
    CheckRange(owner, Concat(axis, ".", field), value, low, high);
  };
  check("size", window.size, 1);
  check("stride", window.stride, 1);
  check("dilation", window.dilation, 1,
        kMaxReach / std::max<int64_t>(window.size - 1, 1));
  check("pad_begin", window.pad_begin, 0,
        auto_pad == AutoPad::kNone ? kMaxReach : 0);
  check("pad_end", window.pad_end, 0,
        auto_pad == AutoPad::kNone ? kMaxReach : 0);
  check("output_padding", window.output_padding, 0,
        transposed ? std::max(window.stride, window.dilation) - 1 : 0);
}

void CheckWindows(const char* owner, const WindowDesc& desc, bool transposed) {
  CheckRange(owner, "channels", desc.channels, 1, kMaxChannels);
  CheckEnum(owner, "auto_pad", desc.auto_pad, AutoPad::kSameLower);
  CheckEnum(owner, "input_layout", desc.input_layout, ImageLayout::kNHWC);
  CheckEnum(owner, "output_layout", desc.output_layout, ImageLayout::kNHWC);
  CheckWindow(owner, "height", desc.height, desc.auto_pad, transposed);
  CheckWindow(owner, "width", desc.width, desc.auto_pad, transposed);
  CheckRange(owner, "the floats in a window's reach",
             Reach(desc.height) * Reach(desc.width) * desc.channels, 1,
             kMaxWindowFloats);
}

int64_t OutputCount(const char* owner, const char* axis, int64_t size,
                    const Window& window, AutoPad auto_pad, bool ceil_mode,
                    bool transposed) {
  CheckRange(owner, axis, size, 0, int64_t{1} << 40);
  const int64_t padded = size + window.pad_begin + window.pad_end;
  if (!transposed && auto_pad == AutoPad::kNone &&
      padded + (ceil_mode ? window.stride - 1 : 0) < Reach(window)) {
    Fail({owner, ": the ", axis, " is ", padded,
          " with its padding, but the window spans ", Reach(window)});
  }
  const int64_t count = transposed
                            ? TransposedCount(size, window, auto_pad)
                            : WindowCount(size, window, auto_pad, ceil_mode);
  if (count < 1)
    Fail({owner, ": the padding leaves no output of the ", axis, " ", size});
  return count;
}

}  // namespace

ConvDesc Checked(const ConvDesc& desc) {
  CheckWindows("Conv", desc, desc.transposed);
  CheckRange("Conv", "out_channels", desc.out_channels, 1, kMaxChannels);
  CheckEnum("Conv", "activation", desc.activation, ConvActivation::kTanh);
  if (desc.groups < 1 || desc.channels % desc.groups != 0 ||
      desc.out_channels % desc.groups != 0) {
    Fail({"Conv: groups = ", desc.groups, " must divide channels = ",
          desc.channels, " and out_channels = ", desc.out_channels});
  }
  if (desc.transposed) {
    CheckRange("Conv", "out_channels times the strides",
               desc.out_channels * desc.height.stride * desc.width.stride, 1,
               kMaxChannels);
  }
  if (!(desc.min <= desc.max))
    Fail({"Conv: min = ", desc.min, " is not at most max = ", desc.max});
  return desc;
}

PoolingDesc Checked(const PoolingDesc& desc) {
  CheckWindows("Pooling", desc, false);
  CheckEnum("Pooling", "kind", desc.kind, PoolingKind::kAverage);
  for (const Window& window : {desc.height, desc.width}) {
    if (std::max(window.pad_begin, window.pad_end) < Reach(window)) continue;
    Fail({"Pooling: a padding of ", std::max(window.pad_begin, window.pad_end),
          " fills a whole window, which spans ", Reach(window)});
  }
  return desc;
}

ImageSize OutputSize(const ConvDesc& desc, ImageSize input) {
  return {OutputCount("Conv", "height", input.height, desc.height,
                      desc.auto_pad, false, desc.transposed),
          OutputCount("Conv", "width", input.width, desc.width, desc.auto_pad,
                      false, desc.transposed)};
}

ImageSize OutputSize(const PoolingDesc& desc, ImageSize input) {
  if (desc.global)
    CheckRange("Pooling", "the pixels of an image",
               Shape{input.height, input.width}.elements(), 1, INT32_MAX);
  const auto count = [&](const char* axis, int64_t size, const Window& window) {
    return OutputCount(
        "Pooling", axis, size, desc.global ? Window{.size = size} : window,
        desc.global ? AutoPad::kNone : desc.auto_pad, desc.ceil_mode, false);
  };
  return {count("height", input.height, desc.height),
          count("width", input.width, desc.width)};
}

bool CheckImages(const char* owner, const ImageArgs& args, int64_t channels,
                 ImageSize output, int64_t out_channels) {
  CheckSize(owner, "batch", args.batch);
  CheckBytes(owner, "x", {args.batch, args.height, args.width, channels},
             sizeof(float));
  CheckBytes(owner, "y",
             {args.batch, output.height, output.width, out_channels},
             sizeof(float));
  if (args.batch == 0) return false;
  const int64_t pixels = args.batch * args.height * args.width;
  if (pixels > 0) CheckNotNull(owner, "x", args.x);
  CheckNotNull(owner, "y", args.y);
  const int64_t outputs = args.batch * output.height * output.width;
  CheckApart(owner, "y", {args.y, outputs * out_channels * kFloatBytes}, "x",
             {args.x, pixels * channels * kFloatBytes});
  return true;
}

}  // namespace jitkern::internal
