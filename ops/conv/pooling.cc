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

WorkspaceNeeds PoolingEngine::Needs() const {
  if (desc_.global) return {};
  const size_t floats =
      std::max(kernel_.TaskFloats(), planar_ ? planar_->TaskFloats() : 0);
  return {.task_bytes = floats * sizeof(float)};
}

void PoolingEngine::Run(const ImageArgs& args, const Executor& executor) const {
  const ImageSize output = OutputSize(desc_, {args.height, args.width});
  if (!CheckImages("Pooling", args, desc_.channels, output, desc_.channels))
    return;
  constexpr double kElementCost = 16;
  WorkspaceNeeds needs = Needs();
  needs.cost = kElementCost * static_cast<double>(args.batch * args.height *
                                                  args.width * desc_.channels);
  const Workspace workspace("Pooling", args.workspace, args.workspace_bytes,
                            needs, executor.threads());
  const ImageAxis down(desc_.height, desc_.auto_pad, args.height,
                       output.height);
  const ImageAxis across(desc_.width, desc_.auto_pad, args.width, output.width);
  const auto share = [&](Sheets sheets, ImageSize outputs, const auto& run) {
    const auto on_floats = [&run](const ImageRegion& region,
                                  std::byte* scratch) {
      run(region, reinterpret_cast<float*>(scratch));
    };
    ShareOutputs(executor, workspace, needs.cost, sheets, outputs,
                 std::cref(on_floats));
  };
  if (desc_.global || (desc_.input_layout == ImageLayout::kNCHW &&
                       IsWhole(down) && IsWhole(across))) {
    // The channels take the place of a row's pixels.
    share({args.batch}, {1, desc_.channels},
          [&](const ImageRegion& region, float* /*scratch*/) {
            for (int64_t i = region.sheets.start; i < End(region.sheets); ++i)
              RunGlobal(args, i, region.columns);
          });
  } else if (planar_ && planar_->Suits(down, across)) {
    share({1}, {planar_->Rows(args, down), output.width},
          [&](const ImageRegion& region, float* scratch) {
            planar_->Run(args, down, across, region, scratch);
          });
  } else {
    share(kernel_.SheetsOf(args.batch), output,
          [&](const ImageRegion& region, float* scratch) {
            kernel_.Run({args, down, across, desc_.count_include_pad}, region,
                        scratch);
          });
  }
}

void PoolingEngine::RunGlobal(const ImageArgs& args, int64_t image,
                              IndexRange own) const {
  const int64_t channels = desc_.channels;
  const int64_t plane = args.height * args.width;
  const auto count = static_cast<float>(plane);
  const float* x = args.x + image * plane * channels;
  float* y = args.y + image * channels;
  if (desc_.input_layout == ImageLayout::kNHWC) {
    return PrecompiledTier().windows(
        {op_, own.size, args.height, args.width, 0, channels},
        {.pixels = 1,
         .down = {0, args.height},
         .across = {0, args.width},
         .x = x + own.start,
         .row_step = args.width * channels,
         .counts = &count,
         .y = y + own.start});
  }
  const bool averages = op_ == WindowOp::kAverage;
  // So few take less time than a call does.
  if (averages && plane < 12) {
    x += own.start * plane;
    for (int64_t c = own.start; c < End(own); ++c, x += plane)
      y[c] = std::accumulate(x + 1, x + plane, x[0]) / count;
    return;
  }
  const auto reduce = reinterpret_cast<HSumTuple<float>::func_type>(Find(
      PrecompiledTier().kernels, averages ? kHSum : kHMax, Precision::kFloat));
  for (int64_t c = own.start; c < End(own); ++c) {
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
  return engine_->Needs().Bytes(executor.threads());
}

void Pooling::Run(const ImageArgs& args, const Executor& executor) const {
  engine_->Run(args, executor);
}

}  // namespace jitkern
