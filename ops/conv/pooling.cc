#include "ops/conv/pooling.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "helper/runtime/tier.h"
#include "jit/conv/geometry.h"
#include "ops/conv/checks.h"
#include "ops/workspace.h"

namespace jitkern {
namespace internal {

namespace {

// Whether its only window is the axis.
bool IsWhole(const ImageAxis& axis) {
  const Window& window = axis.window;
  return axis.outputs == 1 && window.size == axis.size &&
         Reach(window) == axis.size && window.pad_begin == 0;
}

}  // namespace

PoolingEngine::PoolingEngine(const PoolingDesc& desc)
    : desc_(Checked(desc)),
      op_(desc.kind == PoolingKind::kMax ? WindowOp::kMax : WindowOp::kAverage),
      kernel_(op_, desc_),
      planar_(PlanarPool::For(op_, desc_)) {}

size_t PoolingEngine::TaskFloats() const {
  if (desc_.global) return 0;
  const size_t floats = kernel_.TaskFloats();
  return planar_ ? std::max(floats, planar_->TaskFloats()) : floats;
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
  const bool is_global =
      desc_.global || (desc_.input_layout == ImageLayout::kNCHW &&
                       IsWhole(down) && IsWhole(across));
  const bool is_planar = planar_ && planar_->Suits(down, across);
  const auto run = [&](int task) {
    if (is_global) {
      const int64_t end = PartStart(args.batch, tasks, task + 1);
      for (int64_t i = PartStart(args.batch, tasks, task); i < end; ++i)
        RunGlobal(args, i);
    } else if (is_planar) {
      planar_->Run(args, down, across, task, tasks, workspace.Of(task));
    } else {
      kernel_.Run({args, down, across, desc_.count_include_pad}, task, tasks,
                  workspace.Of(task));
    }
  };
  executor.Run(tasks, std::cref(run));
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
         .down = {0, args.height},
         .across = {0, args.width},
         .x = x,
         .row_step = args.width * channels,
         .counts = &count,
         .y = y});
  }
  const bool averages = op_ == WindowOp::kAverage;
  // So few take less time than a call does.
  if (averages && plane < 12) {
    for (int64_t c = 0; c < channels; ++c, x += plane)
      y[c] = std::accumulate(x + 1, x + plane, x[0]) / count;
    return;
  }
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
