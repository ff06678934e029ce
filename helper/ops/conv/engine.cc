#include "helper/ops/conv/engine.h"

#include <algorithm>
#include <functional>

#include "gen/conv/kernels.h"
#include "helper/ops/conv/checks.h"
#include "helper/ops/copy.h"
#include "helper/ops/workspace.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/tier.h"
#include "jit/conv/geometry.h"

namespace jitkern::internal {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);

// How many of a transposed convolution's first outputs are cut off.
int64_t Cropped(const Window& window, AutoPad auto_pad) {
  if (auto_pad == AutoPad::kNone) return window.pad_begin;
  const int64_t all = std::max<int64_t>(TransposedPadding(window), 0);
  return auto_pad == AutoPad::kSameUpper ? all / 2 : all - all / 2;
}

// The axis of the ordinary convolution. That of a transposed one has the cells
// that hold an output.
ImageAxis AxisOf(const ConvDesc& desc, const Window& given, Window ordinary,
                 int64_t size, int64_t outputs) {
  if (!desc.transposed) return {given, desc.auto_pad, size, outputs};
  const int64_t cropped = Cropped(given, desc.auto_pad);
  ordinary.pad_begin = ordinary.size - 1 - cropped / given.stride;
  return {ordinary, AutoPad::kNone, size,
          CeilDiv(cropped % given.stride + outputs, given.stride)};
}

// A residual comes before the activation, and so leaves that to the epilogue.
std::optional<Bounds> BoundsOf(const ConvDesc& desc) {
  if (desc.residual) return std::nullopt;
  if (desc.activation == ConvActivation::kRelu) return Bounds{.low = 0};
  if (desc.activation != ConvActivation::kClip) return std::nullopt;
  return Bounds{desc.min, desc.max};
}

}  // namespace

// One call. Its items are each tile's parts of the columns.
class ConvEngine::Job {
 public:
  Job(const ConvEngine& engine, const ConvArgs& args, ImageSize output,
      int tasks, const BlockEpilogue& epilogue)
      : engine_(engine),
        desc_(engine.desc_),
        ordinary_(engine.ordinary_),
        args_(args),
        packed_(*args.weights->panels_),
        epilogue_(epilogue),
        output_(output),
        n_(ordinary_.out_channels / desc_.groups),
        column_parts_(ColumnParts(tasks)),
        tiles_(ordinary_, engine.limits_, args,
               AxisOf(desc_, desc_.height, ordinary_.height, args.height,
                      output.height),
               AxisOf(desc_, desc_.width, ordinary_.width, args.width,
                      output.width),
               CeilDiv<int64_t>(tasks, column_parts_)) {}

  int64_t items() const { return tiles_.count() * column_parts_; }

  void RunItem(int64_t item, float* scratch) const {
    const ImageTile tile = tiles_[item % tiles_.count()];
    auto* taps = reinterpret_cast<int64_t*>(scratch);
    scratch += engine_.TapFloats();
    const int64_t all = ordinary_.out_channels;
    float* c = engine_.Scatters()
                   ? scratch + RoundUp<int64_t>(engine_.limits_.input_floats,
                                                kPanelWidth)
                   : args_.y + tiles_.FirstPixel(tile) * all;
    if (engine_.depthwise_) {
      RunDepthwise(tile, engine_.depthwise_->Inputs(tiles_, tile, scratch), c);
    } else {
      Multiply(tile, tiles_.Inputs(tile, 0, scratch), item / tiles_.count(),
               taps, c);
    }
    if (desc_.transposed) return ScatterCells(tile, c);
    if (!engine_.Scatters()) return;
    const int64_t plane = output_.height * output_.width;
    const int64_t first = tiles_.FirstPixel(tile) % plane;
    Transpose(c, all, tile.pixels(), all,
              args_.y + tile.image * all * plane + first, plane);
    Finish({tile.image * all, all}, {first, tile.pixels()});
  }

 private:
  // Threads share out the weights, not the pixels, where those are the more.
  int64_t ColumnParts(int tasks) const {
    const bool suits = !engine_.Scatters() && desc_.groups == 1 &&
                       args_.batch * output_.height * output_.width < n_;
    return suits ? std::clamp<int64_t>(
                       n_ / engine_.kernels_->precompiled().geometry.cached.nr,
                       1, tasks)
                 : 1;
  }

  void Finish(IndexRange rows, IndexRange columns) const {
    if (epilogue_.run == nullptr) return;
    const int64_t pitch = desc_.output_layout == ImageLayout::kNHWC
                              ? desc_.out_channels
                              : output_.height * output_.width;
    float* c = args_.y + rows.start * pitch + columns.start;
    epilogue_.run(epilogue_.context, {0, rows.start, columns.start, rows.size,
                                      columns.size, c, pitch, c, nullptr});
  }

  void RunDepthwise(const ImageTile& tile, const TileInputs& inputs,
                    float* c) const {
    const int64_t width = tile.columns.size;
    for (int64_t row = 0; row < tile.rows.size; ++row) {
      engine_.depthwise_->Run(inputs, row,
                              {.pixels = width,
                               .weights = packed_.floats.data(),
                               .y = c + row * width * desc_.channels});
      if (!engine_.Scatters())
        Finish({tiles_.FirstPixel(tile) + row * width, width},
               {0, desc_.channels});
    }
  }

  // Taps whose channels follow each other in memory are one run.
  Windows WindowsOf(const ImageTile& tile, const TileInputs& inputs,
                    int64_t* taps) const {
    const int64_t channels = desc_.channels / desc_.groups;
    const int64_t joined =
        inputs.across.tap == channels ? ordinary_.width.size : 1;
    for (int64_t i = 0, *to = taps; i < ordinary_.height.size; ++i) {
      for (int64_t j = 0; j < ordinary_.width.size; j += joined) {
        *to++ = (i * inputs.down.tap + j * inputs.across.tap) * kFloatBytes;
      }
    }
    const bool has_gaps =
        inputs.down.output != tile.columns.size * inputs.across.output;
    return {taps, joined * channels,
            has_gaps ? tile.columns.size : tile.pixels(),
            inputs.down.output * kFloatBytes};
  }

  void Multiply(const ImageTile& tile, const TileInputs& inputs, int64_t part,
                int64_t* taps, float* c) const {
    const Windows windows = WindowsOf(tile, inputs, taps);
    const MicroKernels& kernels = engine_.kernels_->precompiled();
    const GemmProblem problem = {.m = tile.pixels(),
                                 .n = n_,
                                 .k = packed_.groups[0].k,
                                 .a_stride = inputs.across.output * kFloatBytes,
                                 .b_stride = packed_.groups[0].panel_bytes,
                                 .b_layout = BLayout::kPanels,
                                 .reproducible = true,
                                 .windows = &windows};
    const int64_t step = kernels.geometry.cached.nr;
    const auto start = [&](int64_t index) {
      return std::min(PartStart(CeilDiv(n_, step), column_parts_, index) * step,
                      n_);
    };
    const IndexRange columns = {start(part), start(part + 1) - start(part)};
    const GemmPlan plan = PlanGemm(GetRuntime().target, kernels.geometry,
                                   problem, problem.m, columns.size);
    for (int64_t group = 0; group < desc_.groups; ++group) {
      const auto finish = [&](const SummedBlock& block) {
        Finish({tiles_.FirstPixel(tile), block.rows},
               {group * n_ + block.column, block.columns});
      };
      GemmRun run = {
          .problem = problem,
          .plan = plan,
          .kernels = kernels,
          .a = inputs.first + group * (desc_.channels / desc_.groups),
          .b = {.data = packed_.groups[group].data.get(),
                .bias = &packed_.floats[group * n_],
                .bounds = engine_.bounds_ ? &*engine_.bounds_ : nullptr},
          .c = c + group * n_,
          .c_stride = ordinary_.out_channels * kFloatBytes,
          .generated = engine_.kernels_->Generated(plan.kind)};
      if (!engine_.Scatters()) run.epilogue = EpilogueOf(finish);
      RunGemm(run, {0, problem.m}, columns);
    }
  }

  // Moves each cell's sets of channels to their pixels.
  void ScatterCells(const ImageTile& tile, const float* c) const {
    const int64_t down = desc_.height.stride;
    const int64_t across = desc_.width.stride;
    const auto outputs = [&](const Window& window, IndexRange cells,
                             int64_t count) {
      const int64_t origin = cells.start * window.stride -
                             Cropped(window, desc_.auto_pad) % window.stride;
      return std::tuple(origin, std::max<int64_t>(origin, 0),
                        std::min(origin + cells.size * window.stride, count));
    };
    const auto [top, first_row, end_row] =
        outputs(desc_.height, tile.rows, output_.height);
    const auto [left, first, end] =
        outputs(desc_.width, tile.columns, output_.width);
    const int64_t channels = desc_.out_channels;
    const int64_t own = channels / desc_.groups;
    const int64_t plane = output_.height * output_.width;
    const bool is_nhwc = desc_.output_layout == ImageLayout::kNHWC;
    for (int64_t row = first_row; row < end_row; ++row) {
      for (int64_t column = first; column < end; ++column) {
        const int64_t cell =
            (row - top) / down * tile.columns.size + (column - left) / across;
        const float* from =
            c + cell * ordinary_.out_channels +
            ((row - top) % down * across + (column - left) % across) * own;
        const int64_t pixel = row * output_.width + column;
        float* to = args_.y + tile.image * plane * channels +
                    (is_nhwc ? pixel * channels : pixel);
        for (int64_t group = 0; group < desc_.groups; ++group, from += n_) {
          is_nhwc ? void(std::copy_n(from, own, to + group * own))
                  : Transpose(from, 0, 1, own, to + group * own * plane, plane);
        }
      }
      const int64_t start = row * output_.width + first;
      is_nhwc ? Finish({tile.image * plane + start, end - first}, {0, channels})
              : Finish({tile.image * channels, channels}, {start, end - first});
    }
  }

  const ConvEngine& engine_;
  const ConvDesc& desc_;
  const ConvDesc& ordinary_;
  const ConvArgs& args_;
  const ConvPanels& packed_;
  const BlockEpilogue& epilogue_;
  const ImageSize output_;
  const int64_t n_;  // of each group
  const int64_t column_parts_;
  const ImageTiles tiles_;
};

ConvEngine::ConvEngine(const ConvDesc& desc)
    : desc_(Checked(desc)),
      ordinary_(Ordinary(desc_)),
      limits_(ordinary_, ordinary_.out_channels),
      bounds_(BoundsOf(desc_)) {
  if (IsDepthwise(ordinary_)) {
    depthwise_.emplace(WindowOp::kWeightedSum, ordinary_,
                       bounds_.value_or(Bounds()));
  } else {
    kernels_.emplace(WindowKinds());
  }
  if (!HasEpilogue()) return;
  epilogue_ = LoadOwned("Conv_epilogue", [this](const Target& target) {
    return gen::GenerateConvEpilogue(target, desc_);
  });
}

ConvWeights ConvEngine::Pack(const float* weights, const float* bias,
                             const BatchNorm* norm) const {
  ConvWeights packed;
  packed.panels_ =
      std::make_shared<ConvPanels>(PackConv(desc_, weights, bias, norm));
  return packed;
}

// The offsets of the taps, which take two floats each, the inputs, and the
// results if they are scattered.
size_t ConvEngine::TaskFloats() const {
  return TapFloats() + RoundUp<int64_t>(limits_.input_floats, kPanelWidth) +
         (Scatters() ? limits_.pixels * ordinary_.out_channels : 0);
}

size_t ConvEngine::WorkspaceSize(int threads) const {
  return Workspace::Bytes(0, TaskFloats(), threads);
}

void ConvEngine::Run(const ConvArgs& args, const Executor& executor,
                     const BlockEpilogue& epilogue) const {
  const ImageSize output = OutputSize(desc_, {args.height, args.width});
  if (args.weights == nullptr || args.weights->panels_ == nullptr)
    Fail("Conv: weights is null, or holds nothing");
  if (!HaveSameWeights(args.weights->panels_->desc, desc_))
    Fail("Conv: the weights were packed for other channels, groups or windows");
  if (!CheckImages("Conv", args, desc_.channels, output, desc_.out_channels))
    return;
  // Each output costs at least a few vector instructions.
  const int64_t depth = ordinary_.height.size * ordinary_.width.size *
                            (desc_.channels / desc_.groups) +
                        32;
  const double cost = static_cast<double>(args.batch * output.height *
                                          output.width * desc_.out_channels) *
                      static_cast<double>(depth);
  const Workspace workspace("Conv", args.workspace, args.workspace_bytes, 0,
                            TaskFloats(),
                            UsefulTasks(cost, executor.threads()));
  const int tasks = workspace.tasks();
  const Job job(*this, args, output, tasks, epilogue);
  const auto run = [&](int task) {
    const int64_t end = PartStart(job.items(), tasks, task + 1);
    for (int64_t i = PartStart(job.items(), tasks, task); i < end; ++i)
      job.RunItem(i, workspace.Of(task));
  };
  executor.Run(tasks, std::cref(run));
}

void ConvEngine::Run(const ConvArgs& args, const Executor& executor) const {
  if (desc_.residual != (args.residual != nullptr) && args.batch != 0) {
    Fail("Conv: residual is ",
         desc_.residual ? "null" : "given, but the description has none");
  }
  if (desc_.residual && args.residual == args.y && args.batch != 0)
    Fail("Conv: y overlaps residual");
  const auto finish = [&](const SummedBlock& block) {
    const float* residual =
        desc_.residual ? args.residual + (block.c - args.y) : nullptr;
    Finish({block.rows, block.columns, block.c, block.ld_sums, residual,
            block.ld_sums, block.c, block.ld_sums, nullptr});
  };
  Run(args, executor, HasEpilogue() ? EpilogueOf(finish) : BlockEpilogue());
}

void ConvEngine::Finish(const EpilogueArgs& args) const {
  if (epilogue_ != nullptr) {
    return reinterpret_cast<void (*)(const EpilogueArgs*)>(
        const_cast<void*>(epilogue_.get()))(&args);
  }
  const auto activate = reinterpret_cast<VReluTuple<float>::func_type>(
      Find(PrecompiledTier(GetRuntime().target).kernels,
           KernelOf(desc_.activation), Precision::kFloat));
  for (int64_t row = 0; row < args.rows; ++row) {
    float* c = args.c + row * args.ldc;
    for (int64_t i = 0; i < args.columns; ++i) {
      float x =
          desc_.residual ? c[i] + args.residual[row * args.ldr + i] : c[i];
      if (desc_.activation == ConvActivation::kClip)
        x = std::clamp(x, desc_.min, desc_.max);
      if (desc_.activation == ConvActivation::kLeakyRelu && x < 0)
        x *= desc_.alpha;
      if (desc_.activation == ConvActivation::kHardSwish)
        x *= std::clamp(x / 6 + 0.5F, 0.0F, 1.0F);
      c[i] = x;
    }
    activate(c, c, static_cast<int>(args.columns));
  }
}

}  // namespace jitkern::internal
