#include "helper/ops/conv/pooling.h"

#include <algorithm>
#include <functional>

#include "helper/ops/conv/checks.h"
#include "helper/ops/copy.h"
#include "helper/ops/workspace.h"
#include "helper/runtime/tier.h"

namespace jitkern {
namespace internal {
namespace {

// The taps of one window that an average counts.
int64_t CountTaps(const ImageAxis& axis, int64_t output, bool with_padding) {
  const Window& window = axis.window;
  const int64_t first = output * window.stride - window.pad_begin;
  const int64_t begin =
      with_padding ? 0 : CeilDiv(std::max<int64_t>(-first, 0), window.dilation);
  const int64_t end = axis.size + (with_padding ? window.pad_end : 0);
  return std::max<int64_t>(
      std::min(window.size, CeilDiv(end - first, window.dilation)) - begin, 0);
}

}  // namespace

PoolingEngine::PoolingEngine(const PoolingDesc& desc)
    : desc_(Checked(desc)),
      op_(desc.kind == PoolingKind::kMax ? WindowOp::kMax : WindowOp::kAverage),
      limits_(desc_, desc_.channels),
      kernel_(op_, desc_) {}

// The inputs, a count for each pixel, and the outputs if they must be
// transposed.
size_t PoolingEngine::TaskFloats() const {
  const bool transposes = desc_.output_layout == ImageLayout::kNCHW;
  return desc_.global ? 0
                      : limits_.input_floats +
                            limits_.pixels * (1 + transposes * desc_.channels);
}

size_t PoolingEngine::WorkspaceSize(int threads) const {
  return Workspace::Bytes(0, TaskFloats(), threads);
}

void PoolingEngine::Run(const ImageArgs& args, const Executor& executor) const {
  const ImageSize output = OutputSize(desc_, {args.height, args.width});
  if (!CheckImages("Pooling", args, desc_.channels, output, desc_.channels))
    return;
  constexpr double kElementCost = 16;
  const Workspace workspace(
      "Pooling", args.workspace, args.workspace_bytes, 0, TaskFloats(),
      UsefulTasks(
          kElementCost * static_cast<double>(args.batch * args.height *
                                             args.width * desc_.channels),
          executor.threads()));
  const int tasks = workspace.tasks();
  const ImageTiles tiles(
      desc_, limits_, args,
      {desc_.height, desc_.auto_pad, args.height, output.height},
      {desc_.width, desc_.auto_pad, args.width, output.width}, tasks);
  const auto run = [&](int task) {
    const int64_t end = PartStart(tiles.count(), tasks, task + 1);
    for (int64_t i = PartStart(tiles.count(), tasks, task); i < end; ++i) {
      desc_.global ? RunGlobal(args, i)
                   : RunTile(tiles, tiles[i], args.y, workspace.Of(task));
    }
  };
  executor.Run(tasks, std::cref(run));
}

void PoolingEngine::RunTile(const ImageTiles& tiles, const ImageTile& tile,
                            float* y, float* scratch) const {
  const int64_t channels = desc_.channels;
  const TileInputs inputs = kernel_.Inputs(tiles, tile, scratch);
  float* counts = scratch + limits_.input_floats;
  const bool transposes = desc_.output_layout == ImageLayout::kNCHW;
  const int64_t first = tiles.FirstPixel(tile);
  float* out = transposes ? counts + limits_.pixels : y + first * channels;
  int64_t last_height = -1;
  for (int64_t row = 0; row < tile.rows.size; ++row) {
    const int64_t height =
        CountTaps(tiles.down(), tile.rows.start + row, desc_.count_include_pad);
    if (op_ == WindowOp::kAverage &&
        std::exchange(last_height, height) != height) {
      for (int64_t i = 0; i < tile.columns.size; ++i) {
        counts[i] = static_cast<float>(
            height * CountTaps(tiles.across(), tile.columns.start + i,
                               desc_.count_include_pad));
      }
    }
    kernel_.Run(inputs, row,
                {.pixels = tile.columns.size,
                 .counts = counts,
                 .y = out + row * tile.columns.size * channels});
  }
  if (!transposes) return;
  const int64_t plane = tiles.down().outputs * tiles.across().outputs;
  Transpose(out, channels, tile.pixels(), channels,
            y + tile.image * plane * channels + first % plane, plane);
}

void PoolingEngine::RunGlobal(const ImageArgs& args, int64_t image) const {
  const int64_t channels = desc_.channels;
  const int64_t plane = args.height * args.width;
  const auto count = static_cast<float>(plane);
  const float* x = args.x + image * plane * channels;
  float* y = args.y + image * channels;
  if (desc_.input_layout == ImageLayout::kNHWC) {
    return Channelwise::Precompiled()(
        {op_, channels, args.height, args.width, 0, channels},
        {.pixels = 1,
         .x = x,
         .row_step = args.width * channels,
         .counts = &count,
         .y = y});
  }
  const bool averages = op_ == WindowOp::kAverage;
  const auto reduce = reinterpret_cast<HSumTuple<float>::func_type>(
      Find(PrecompiledTier(GetRuntime().target).kernels,
           averages ? kHSum : kHMax, Precision::kFloat));
  for (int64_t c = 0; c < channels; ++c) {
    reduce(x + c * plane, y + c, static_cast<int>(plane));
    if (averages) y[c] /= count;
  }
}

}  // namespace internal

Pooling::Pooling(const PoolingDesc& desc)
    : engine_(std::make_shared<internal::PoolingEngine>(desc)) {}

const PoolingDesc& Pooling::desc() const { return engine_->desc(); }

ImageSize Pooling::output_size(ImageSize input) const {
  return internal::OutputSize(desc(), input);
}

size_t Pooling::workspace_size(const Executor& executor) const {
  return engine_->WorkspaceSize(executor.threads());
}

void Pooling::Run(const ImageArgs& args, const Executor& executor) const {
  engine_->Run(args, executor);
}

}  // namespace jitkern
