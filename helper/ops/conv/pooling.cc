#include "helper/ops/conv/pooling.h"

#include <algorithm>
#include <cmath>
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
  return std::min(window.size, CeilDiv(end - first, window.dilation)) - begin;
}

// What an average divides by. A dilated window may miss the image, and gives 0.
void WriteCounts(const ImageAxis& axis, IndexRange outputs, bool with_padding,
                 float* to) {
  std::fill_n(to, outputs.size, static_cast<float>(axis.window.size));
  const auto count_edge = [&](int64_t i) {
    if (axis.IsInside({outputs.start + i, 1})) return false;
    to[i] = static_cast<float>(
        std::max<int64_t>(CountTaps(axis, outputs.start + i, with_padding), 1));
    return true;
  };
  int64_t first = 0;
  while (first < outputs.size && count_edge(first)) ++first;
  int64_t last = outputs.size - 1;
  while (last > first && count_edge(last)) --last;
}

std::optional<PlaneLimits> PlaneLimitsOf(const PoolingDesc& desc) {
  if (FindPlaneKernels() == nullptr || desc.global ||
      !IsPlanar(desc.input_layout, desc.channels) ||
      !IsPlanar(desc.output_layout, desc.channels)) {
    return std::nullopt;
  }
  const PlaneLimits limits(desc, 1, 4096);
  return limits.IsSmall() ? std::optional(limits) : std::nullopt;
}

}  // namespace

PoolingEngine::PoolingEngine(const PoolingDesc& desc)
    : desc_(Checked(desc)),
      op_(desc.kind == PoolingKind::kMax ? WindowOp::kMax : WindowOp::kAverage),
      limits_(desc_, desc_.channels),
      kernel_(op_, desc_),
      planes_(PlaneLimitsOf(desc_)) {}

// The inputs, a count for each pixel, and the outputs if they must be
// transposed.
size_t PoolingEngine::TaskFloats() const {
  if (desc_.global) return 0;
  const bool transposes = desc_.output_layout == ImageLayout::kNCHW;
  const int64_t floats =
      limits_.input_floats + limits_.pixels * (1 + transposes * desc_.channels);
  if (!planes_) return floats;
  // The inputs, two floats for each tap, and the counts of rows and of columns.
  return std::max(floats, planes_->ScratchFloats() +
                              2 * desc_.height.size * desc_.width.size +
                              2 * planes_->pixels);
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
  const ImageAxis down(desc_.height, desc_.auto_pad, args.height,
                       output.height);
  const ImageAxis across(desc_.width, desc_.auto_pad, args.width, output.width);
  if (SuitsPlanes(output.width)) {
    const auto run = [&](int task) {
      RunPlanes(args, down, across, task, tasks, workspace.Of(task));
    };
    return executor.Run(tasks, std::cref(run));
  }
  const ImageTiles tiles(desc_, limits_, args, down, across, tasks);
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
  float last_height = 0;
  for (int64_t row = 0; row < tile.rows.size; ++row) {
    float height = 0;
    if (op_ == WindowOp::kAverage) {
      WriteCounts(tiles.down(), {tile.rows.start + row, 1},
                  desc_.count_include_pad, &height);
    }
    if (std::exchange(last_height, height) != height) {
      WriteCounts(tiles.across(), tile.columns, desc_.count_include_pad,
                  counts);
      for (int64_t i = 0; i < tile.columns.size; ++i) counts[i] *= height;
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

bool PoolingEngine::SuitsPlanes(int64_t width) const {
  return planes_ && 1.5 * LaneUse(width) >= LaneUse(desc_.channels);
}

void PoolingEngine::RunPlanes(const ImageArgs& args, const ImageAxis& down,
                              const ImageAxis& across, int task, int tasks,
                              float* scratch) const {
  const PlaneTiles tiles(*planes_, down, across, args.batch * desc_.channels,
                         tasks);
  const int64_t depth = desc_.height.size * desc_.width.size;
  auto* taps = reinterpret_cast<int64_t*>(scratch + planes_->ScratchFloats());
  for (int64_t tap = 0; tap < depth; ++tap) tiles.Locate(tap, taps + tap);
  float* row_counts = scratch + planes_->ScratchFloats() + 2 * depth;
  float* column_counts = row_counts + planes_->pixels;
  int64_t counted = -1;  // the first pixel of the tile that has those counts
  const auto pool = [&](const ImageTile& tile, PlaneWindows windows) {
    const int64_t first = tile.rows.start * across.outputs + tile.columns.start;
    if (op_ == WindowOp::kAverage && std::exchange(counted, first) != first) {
      WriteCounts(down, tile.rows, desc_.count_include_pad, row_counts);
      std::fill_n(column_counts, kPlaneLanes, 1.0F);
      WriteCounts(across, tile.columns, desc_.count_include_pad, column_counts);
    }
    windows.op = op_;
    windows.taps = taps;
    windows.depth = depth;
    windows.y = args.y + tile.image * down.outputs * across.outputs + first;
    windows.y_steps.row = across.outputs;
    windows.row_counts = row_counts;
    windows.column_counts = column_counts;
    FindPlaneKernels()->run(windows);
  };
  tiles.ForEach(task, args.x, op_ == WindowOp::kMax ? -INFINITY : 0, scratch,
                pool);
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
