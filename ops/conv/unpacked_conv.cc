#include "ops/conv/unpacked_conv.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "helper/runtime/runtime.h"
#include "jit/conv/geometry.h"
#include "jit/gemm/planner.h"
#include "ops/conv/algorithm.h"
#include "ops/conv/checks.h"
#include "ops/copy.h"

namespace jitkern::internal {
namespace {

// In floats.
struct BatchSteps {
  int64_t channel;
  int64_t pixel;
  int64_t image;
};

// Windows over a batch, as a matrix: a row for each window, with the taps of
// each channel side by side.
struct Unfolding {
  int64_t taps() const { return down.window.size * across.window.size; }
  int64_t rows() const { return batch * down.outputs * across.outputs; }
  int64_t columns() const { return channels * taps(); }
  int64_t plane() const { return down.size * across.size; }

  BatchSteps Steps() const {
    if (layout == ImageLayout::kNHWC) return {1, channels, channels * plane()};
    return {plane(), 1, channels * plane()};
  }

  // Of a pointwise matrix, as a batch.
  BatchSteps StepsByRows() const { return {1, channels, channels * plane()}; }
  BatchSteps StepsByColumns() const { return {rows(), 1, plane()}; }

  // Whether each window is one pixel, and each pixel one window.
  bool IsPointwise() const {
    return std::ranges::all_of(
        std::array{down, across}, [](const ImageAxis& axis) {
          return axis.window.size == 1 && axis.window.stride == 1 &&
                 axis.window.pad_begin == 0 && axis.outputs == axis.size;
        });
  }

  // Whether the batch is already the matrix, stored by columns.
  bool LiesByColumns() const {
    return batch == 1 && layout == ImageLayout::kNCHW && IsPointwise();
  }

  // Calls visit(index in the matrix, index in the batch), except for padding.
  template <class Visit>
  void ForEach(Visit visit) const {
    const BatchSteps steps = Steps();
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
            image * steps.image + (i * across.size + j) * steps.pixel;
        for (int64_t c = 0; c < channels; ++c)
          visit(in_matrix + c * count, in_batch + c * steps.channel);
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

void CopyImages(const Unfolding& images, const float* from, BatchSteps source,
                float* to, BatchSteps target) {
  CopyLoop inner = {images.channels, source.channel, target.channel};
  CopyLoop outer = {images.plane(), source.pixel, target.pixel};
  // It is fast only if its inner loop follows the target.
  if (target.pixel < target.channel) std::swap(inner, outer);
  CopyFloats(from, to, inner, outer,
             {images.batch, source.image, target.image});
}

std::vector<float> UnfoldByRows(const Unfolding& x, const float* from) {
  std::vector<float> matrix(x.rows() * x.columns());
  if (x.IsPointwise()) {
    CopyImages(x, from, x.Steps(), matrix.data(), x.StepsByRows());
  } else {
    x.ForEach([&](int64_t to, int64_t at) { matrix[to] = from[at]; });
  }
  return matrix;
}

// The outputs for which a tap is no padding, and the first one's input.
struct TapRun {
  TapRun(const ImageAxis& axis, int64_t tap) {
    const int64_t stride = axis.window.stride;
    const int64_t origin = axis.FirstInput({0, 1}) + tap * axis.window.dilation;
    const auto before = [&](int64_t place) {
      return std::min(CeilDiv(std::max<int64_t>(place - origin, 0), stride),
                      axis.outputs);
    };
    outputs = {before(0), before(axis.size) - before(0)};
    input = origin + outputs.start * stride;
  }

  IndexRange outputs;
  int64_t input;
};

// Each column of the matrix is a rectangle of each image.
std::vector<float> UnfoldByColumns(const Unfolding& x, const float* from) {
  std::vector<float> matrix(x.rows() * x.columns());
  const BatchSteps steps = x.Steps();
  if (x.IsPointwise()) {
    CopyImages(x, from, steps, matrix.data(), x.StepsByColumns());
    return matrix;
  }
  const int64_t row_step = x.across.size * steps.pixel;
  for (int64_t tap = 0; tap < x.taps(); ++tap) {
    const TapRun down(x.down, tap / x.across.window.size);
    const TapRun across(x.across, tap % x.across.window.size);
    if (down.outputs.size == 0 || across.outputs.size == 0) continue;
    for (int64_t image = 0; image < x.batch; ++image) {
      const int64_t row = image * x.down.outputs + down.outputs.start;
      CopyFloats(from + image * steps.image + down.input * row_step +
                     across.input * steps.pixel,
                 &matrix[tap * x.rows() + row * x.across.outputs +
                         across.outputs.start],
                 {across.outputs.size, x.across.window.stride * steps.pixel, 1},
                 {x.channels, steps.channel, x.taps() * x.rows()},
                 {down.outputs.size, x.down.window.stride * row_step,
                  x.across.outputs});
    }
  }
  return matrix;
}

// The product of one call.
struct Product {
  int64_t k() const { return x.columns() / groups; }
  int64_t n() const { return y.columns() / groups; }
  const float* Weights(int64_t group) const {
    return static_cast<const float*>(source.weights.data) + group * n() * k();
  }
  float Bias(int64_t channel) const {
    const auto* bias = static_cast<const float*>(source.bias.data);
    return bias != nullptr ? bias[channel] : 0;
  }

  // The weights are A, and C has a row for each channel. It is not for a
  // transposed convolution.
  void RunWeightsFirst(const Gemm& gemm, const ImageArgs& args) const {
    std::vector<float> windows;
    if (!x.LiesByColumns()) windows = UnfoldByColumns(x, args.x);
    const float* b = x.LiesByColumns() ? args.x : windows.data();
    std::vector<float> sums(y.LiesByColumns() ? 0 : y.channels * y.rows());
    float* c = y.LiesByColumns() ? args.y : sums.data();
    for (int64_t i = 0; i < y.channels; ++i)
      std::fill_n(c + i * y.rows(), y.rows(), Bias(i));
    for (int64_t group = 0; group < groups; ++group) {
      gemm.Run({.m = n(),
                .n = x.rows(),
                .k = k(),
                .a = Weights(group),
                .b = b + group * k() * x.rows(),
                .c = c + group * n() * y.rows()},
               executor);
    }
    if (!y.LiesByColumns())
      CopyImages(y, c, y.StepsByColumns(), args.y, y.Steps());
  }

  // The weights are B, and C has what is added to each window of y.
  void RunWeightsLast(const Gemm& gemm, const ImageArgs& args) const {
    const std::vector<float> windows = UnfoldByRows(x, args.x);
    std::vector<float> c(y.rows() * y.columns());
    for (int64_t group = 0; group < groups; ++group) {
      gemm.Run({.m = x.rows(),
                .n = n(),
                .k = k(),
                .a = &windows[group * k()],
                .lda = x.columns(),
                .b = Weights(group),
                .c = &c[group * n()],
                .ldc = y.columns()},
               executor);
    }
    const BatchSteps steps = y.Steps();
    for (float* to = args.y; to < args.y + y.batch * steps.image;) {
      for (int64_t i = 0; i < y.channels; ++i)
        to = std::fill_n(to, steps.channel, Bias(i));
    }
    y.ForEach([&](int64_t from, int64_t to) { args.y[to] += c[from]; });
  }

  const Executor& executor;
  const ConvSource& source;
  int64_t groups;
  const Unfolding& x;
  const Unfolding& y;
};

}  // namespace

UnpackedConv::UnpackedConv(const ConvDesc& desc)
    : desc_(desc),
      weights_last_(
          {.n = kDynamic, .k = kDynamic, .transpose_b = !desc.transposed}) {
  if (!desc.transposed)
    weights_first_.emplace(GemmDesc{.n = kDynamic, .k = kDynamic, .beta = 1});
}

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
  // Packing is dearest where it leaves L2.
  const int64_t bytes = Depth(desc_) * desc_.out_channels * kFloatBytes;
  const int64_t most = bytes > GetRuntime().target.caches.l2 / 2 ? 128 : 36;
  return windows > 0 && windows <= most;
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
  const Product product = {executor, source, desc_.groups, x, y};
  // As B the weights need transposing, unless the windows are few enough for
  // dot products.
  if (weights_first_ && x.rows() > kMaxStreamingRows) {
    product.RunWeightsFirst(*weights_first_, args);
  } else {
    product.RunWeightsLast(weights_last_, args);
  }
  float* const end = args.y + args.batch * y.Steps().image;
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
