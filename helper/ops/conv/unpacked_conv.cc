#include "helper/ops/conv/unpacked_conv.h"

#include <algorithm>
#include <vector>

#include "helper/ops/conv/call.h"
#include "helper/ops/conv/checks.h"
#include "helper/runtime/runtime.h"
#include "jit/conv/geometry.h"

namespace jitkern::internal {
namespace {

// Windows over a batch, as a matrix: a row for each window, with the taps of
// each channel side by side.
struct Unfolding {
  int64_t taps() const { return down.window.size * across.window.size; }
  int64_t rows() const { return batch * down.outputs * across.outputs; }
  int64_t columns() const { return channels * taps(); }

  // Calls visit(index in the matrix, index in the batch), except for padding.
  template <class Visit>
  void ForEach(Visit visit) const {
    const int64_t plane = down.size * across.size;
    const bool is_nhwc = layout == ImageLayout::kNHWC;
    const int64_t pixel_step = is_nhwc ? channels : 1;
    const int64_t channel_step = is_nhwc ? 1 : plane;
    for (int64_t row = 0; row < rows(); ++row) {
      const int64_t image = row / across.outputs / down.outputs;
      const int64_t top =
          down.FirstInput({row / across.outputs % down.outputs, 1});
      const int64_t left = across.FirstInput({row % across.outputs, 1});
      for (int64_t tap = 0, count = taps(); tap < count; ++tap) {
        const int64_t i = top + tap / across.window.size * down.window.dilation;
        const int64_t j =
            left + tap % across.window.size * across.window.dilation;
        if (i < 0 || i >= down.size || j < 0 || j >= across.size) continue;
        const int64_t in_matrix = row * columns() + tap;
        const int64_t in_batch =
            image * channels * plane + (i * across.size + j) * pixel_step;
        for (int64_t c = 0; c < channels; ++c)
          visit(in_matrix + c * count, in_batch + c * channel_step);
      }
    }
  }

  int64_t batch;
  int64_t channels;
  ImageLayout layout;
  ImageAxis down;
  ImageAxis across;
};

// Each pixel alone.
ImageAxis Pixels(int64_t size) { return {{}, AutoPad::kNone, size, size}; }

}  // namespace

UnpackedConv::UnpackedConv(const ConvDesc& desc)
    : desc_(desc),
      gemm_({.n = kDynamic, .k = kDynamic, .transpose_b = !desc.transposed}) {}

bool UnpackedConv::Suits(const ImageArgs& args,
                         const ConvSource& source) const {
  if (source.weights.type != DType::kF32 || source.bias.type != DType::kF32 ||
      IsDepthwise(desc_)) {
    return false;
  }
  const ImageSize input = {args.height, args.width};
  const ImageSize output = OutputSize(desc_, input);
  const auto [height, width] = desc_.transposed ? input : output;
  const int64_t windows = Shape{args.batch, height, width}.elements();
  // Packing is cheapest with one tap, and dearest where it leaves L2.
  const bool has_one_tap = desc_.height.size * desc_.width.size == 1;
  const int64_t bytes =
      Depth(desc_) * desc_.out_channels * int64_t{sizeof(float)};
  const int64_t most = bytes > GetRuntime().target.caches.l2 / 2 ? 128 : 36;
  return windows > 0 && windows <= (has_one_tap ? 9 : most);
}

void UnpackedConv::Run(const ImageArgs& args, const ConvSource& source,
                       const Executor& executor,
                       const BlockEpilogue& epilogue) const {
  const ImageSize output = OutputSize(desc_, {args.height, args.width});
  const auto of_x = [&](const Window& window, int64_t size, int64_t outputs) {
    return desc_.transposed ? Pixels(size)
                            : ImageAxis(window, desc_.auto_pad, size, outputs);
  };
  const auto of_y = [&](Window window, int64_t size, int64_t outputs) {
    if (!desc_.transposed) return Pixels(outputs);
    window.pad_begin = Cropped(window, desc_.auto_pad);
    return ImageAxis(window, AutoPad::kNone, outputs, size);
  };
  const Unfolding x = {args.batch, desc_.channels, desc_.input_layout,
                       of_x(desc_.height, args.height, output.height),
                       of_x(desc_.width, args.width, output.width)};
  const Unfolding y = {args.batch, desc_.out_channels, desc_.output_layout,
                       of_y(desc_.height, args.height, output.height),
                       of_y(desc_.width, args.width, output.width)};
  std::vector<float> a(x.rows() * x.columns());
  x.ForEach([&](int64_t to, int64_t from) { a[to] = args.x[from]; });
  std::vector<float> c(y.rows() * y.columns());
  const int64_t k = x.columns() / desc_.groups;
  const int64_t n = y.columns() / desc_.groups;
  for (int64_t group = 0; group < desc_.groups; ++group) {
    gemm_.Run(
        {.m = x.rows(),
         .n = n,
         .k = k,
         .a = &a[group * k],
         .lda = x.columns(),
         .b = static_cast<const float*>(source.weights.data) + group * n * k,
         .c = &c[group * n],
         .ldc = y.columns()},
        executor);
  }
  const int64_t plane = output.height * output.width;
  const int64_t run = desc_.output_layout == ImageLayout::kNHWC ? 1 : plane;
  float* const end = args.y + args.batch * desc_.out_channels * plane;
  const auto* bias = static_cast<const float*>(source.bias.data);
  for (float* to = args.y; to < end;) {
    for (int64_t i = 0; i < desc_.out_channels; ++i)
      to = std::fill_n(to, run, bias != nullptr ? bias[i] : 0);
  }
  y.ForEach([&](int64_t from, int64_t to) { args.y[to] += c[from]; });
  if (desc_.activation == ConvActivation::kClip) {
    for (float* at = args.y; at < end; ++at)
      *at = std::clamp(*at, desc_.min, desc_.max);
  }
  for (int64_t image = 0; image < args.batch; ++image) {
    ConvOutput{desc_, args.y, output, epilogue}.Finish(
        {image, {0, output.height}, {0, output.width}},
        {0, desc_.out_channels});
  }
}

}  // namespace jitkern::internal
