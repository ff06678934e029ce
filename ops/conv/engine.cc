#include "ops/conv/engine.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <span>

#include "gen/conv/kernels.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/tier.h"
#include "jit/conv/geometry.h"
#include "ops/conv/checks.h"
#include "ops/workspace.h"

namespace jitkern::internal {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);

// A residual comes before the activation, and so leaves that to the epilogue.
std::optional<Bounds> BoundsOf(const ConvDesc& desc) {
  if (desc.residual) return std::nullopt;
  if (desc.activation == ConvActivation::kRelu) return Bounds{.low = 0};
  if (desc.activation != ConvActivation::kClip) return std::nullopt;
  return Bounds{desc.min, desc.max};
}

}  // namespace

// One call, as a product. Its items are each tile's parts of the columns.
class ConvEngine::Job {
 public:
  Job(const ConvEngine& engine, const ConvCall& call, int tasks)
      : engine_(engine),
        call_(call),
        desc_(engine.desc_),
        ordinary_(engine.ordinary_),
        args_(call.args),
        packed_(call.packed),
        output_(call.output),
        n_(ordinary_.out_channels / desc_.groups),
        column_parts_(ColumnParts(tasks)),
        tiles_(ordinary_, engine.limits_, args_, call.down, call.across,
               CeilDiv<int64_t>(tasks, column_parts_)) {}

  void Run(int task, int tasks, float* scratch) const {
    const int64_t items = tiles_.count() * column_parts_;
    const int64_t end = PartStart(items, tasks, task + 1);
    for (int64_t i = PartStart(items, tasks, task); i < end; ++i)
      RunItem(i, scratch);
  }

 private:
  void RunItem(int64_t item, float* scratch) const {
    const ImageTile tile = tiles_[item % tiles_.count()];
    auto* taps = reinterpret_cast<int64_t*>(scratch);
    scratch += engine_.TapFloats();
    const int64_t all = ordinary_.out_channels;
    float* c = engine_.Scatters()
                   ? scratch + RoundUp<int64_t>(engine_.limits_.input_floats,
                                                kPanelWidth)
                   : args_.y + tiles_.FirstPixel(tile) * all;
    MultiplyBands(tile, tiles_.ProductInputs(tile, scratch),
                  item / tiles_.count(), taps, c);
    if (desc_.transposed) {
      call_.Finish(ScatterCells(desc_, tile, {c, {0, desc_.groups}, all, 1},
                                output_, args_.y),
                   {0, desc_.out_channels});
    } else if (engine_.Scatters()) {
      tiles_.WritePlanes(tile, c, all);
      call_.Finish(tile, {0, all});
    }
  }

  int64_t StripColumns() const {
    return engine_.kernels_->precompiled().geometry.cached.nr;
  }

  // Threads share out the weights, not the pixels, where those are the more.
  int64_t ColumnParts(int tasks) const {
    const bool suits = !engine_.Scatters() && desc_.groups == 1 &&
                       args_.batch * output_.height * output_.width < n_;
    return suits ? std::clamp<int64_t>(n_ / StripColumns(), 1, tasks) : 1;
  }

  // The taps that a row of outputs multiplies, which leave out some that are
  // padding. Where the window is dense, all rows take the same ones, since
  // reading the weights again would cost more than it saves. They must not
  // depend on the tiles, which the threads decide.
  IndexRange TapsOf(int64_t row) const {
    const ImageAxis& down = call_.down;
    return call_.UsedTaps(down.window.dilation > 1
                              ? IndexRange{row, 1}
                              : IndexRange{0, down.outputs});
  }

  // A band is neighbouring rows with the same taps.
  void MultiplyBands(const ImageTile& tile, TileInputs inputs, int64_t part,
                     int64_t* offsets, float* c) const {
    const int64_t end = tile.rows.start + tile.rows.size;
    for (ImageTile band = tile; band.rows.start < end;
         band.rows.start += band.rows.size) {
      const IndexRange taps = TapsOf(band.rows.start);
      const auto has_them = [&](int64_t row) {
        const IndexRange own = TapsOf(row);
        return own.start == taps.start && own.size == taps.size;
      };
      band.rows.size = end - band.rows.start;
      while (!has_them(band.rows.start + band.rows.size - 1)) --band.rows.size;
      MultiplyPlaces(band, inputs, taps, part, offsets, c);
      inputs.first += band.rows.size * inputs.down.output;
      c += band.pixels() * ordinary_.out_channels;
    }
  }

  // In a low image, the places that are cropped from the first and last rows of
  // cells are much of the work. Leaving them out takes whole strips of columns.
  bool SkipsCroppedPlaces() const {
    constexpr int64_t kLowImage = 10;
    return desc_.transposed && call_.down.outputs <= kLowImage &&
           call_.down.outputs * desc_.height.stride > output_.height &&
           desc_.out_channels / desc_.groups % StripColumns() == 0;
  }

  void MultiplyPlaces(const ImageTile& band, const TileInputs& inputs,
                      IndexRange taps, int64_t part, int64_t* offsets,
                      float* c) const {
    const bool skips = SkipsCroppedPlaces();
    const int64_t sets = skips ? desc_.height.stride : 1;
    for (int64_t place = 0; place < sets; ++place) {
      ImageTile kept = band;
      if (skips)
        kept.rows = CellsWith(desc_.height, desc_.auto_pad, band.rows,
                              output_.height, place);
      if (kept.rows.size <= 0) continue;
      const int64_t above = kept.rows.start - band.rows.start;
      TileInputs own = inputs;
      own.first += above * inputs.down.output;
      for (size_t phase = 0; phase < packed_.phases.size(); ++phase) {
        Multiply(kept, own, phase, taps, part, {place * n_ / sets, n_ / sets},
                 offsets,
                 c + above * band.columns.size * ordinary_.out_channels);
      }
    }
  }

  // Taps whose channels follow each other in memory are one run.
  Windows WindowsOf(const ImageTile& tile, const TileInputs& inputs,
                    std::span<const int64_t> taps, int64_t* offsets) const {
    const int64_t channels = desc_.channels / desc_.groups;
    const int64_t width = ordinary_.width.size;
    const int64_t count = std::ssize(taps);
    const bool has_whole_rows = taps.front() % width == 0 &&
                                count % width == 0 &&
                                taps.back() - taps.front() == count - 1;
    const int64_t joined =
        has_whole_rows && inputs.across.tap == channels ? width : 1;
    for (int64_t i = 0, *to = offsets; i < count; i += joined) {
      const auto [row, column] = std::div(taps[i], width);
      *to++ =
          (row * inputs.down.tap + column * inputs.across.tap) * kFloatBytes;
    }
    const bool has_gaps =
        inputs.down.output != tile.columns.size * inputs.across.output;
    return {offsets, joined * channels,
            has_gaps ? tile.columns.size : tile.pixels(),
            inputs.down.output * kFloatBytes};
  }

  // Where no tap is multiplied.
  void WriteBiases(const ImageTile& tile, IndexRange columns, int64_t part,
                   float* c) const {
    if (part > 0) return;
    const Bounds bounds = engine_.bounds_.value_or(Bounds());
    for (int64_t pixel = 0; pixel < tile.pixels(); ++pixel) {
      for (int64_t at = columns.start; at < ordinary_.out_channels; at += n_) {
        for (int64_t i = at; i < at + columns.size; ++i)
          c[i] = std::clamp(packed_.floats[i], bounds.low, bounds.high);
      }
      c += ordinary_.out_channels;
    }
    if (!engine_.Scatters()) call_.Finish(tile, {0, desc_.out_channels});
  }

  // `wanted` limits the columns of each group.
  void Multiply(const ImageTile& tile, const TileInputs& inputs, size_t index,
                IndexRange used, int64_t part, IndexRange wanted,
                int64_t* offsets, float* c) const {
    const Phase& phase = packed_.phases[index];
    const IndexRange own = phase.Among(used);
    const auto taps = std::span(phase.taps).subspan(own.start, own.size);
    if (taps.empty()) return WriteBiases(tile, phase.columns, part, c);
    const int64_t channels = desc_.channels / desc_.groups;
    const int64_t skipped = own.start * channels;
    const Windows windows = WindowsOf(tile, inputs, taps, offsets);
    const Panels& first = packed_.Of(0, index);
    const MicroKernels& kernels = engine_.kernels_->precompiled();
    const GemmProblem problem = {.m = tile.pixels(),
                                 .n = first.n,
                                 .k = std::ssize(taps) * channels,
                                 .a_stride = inputs.across.output * kFloatBytes,
                                 .b_stride = first.panel_bytes,
                                 .b_layout = BLayout::kPanels,
                                 .reproducible = true,
                                 .windows = &windows};
    const int64_t step = StripColumns();
    const auto start = [&](int64_t i) {
      return std::min(
          PartStart(CeilDiv(first.n, step), column_parts_, i) * step, first.n);
    };
    wanted.start -= phase.columns.start;
    const int64_t begin = std::max(start(part), wanted.start);
    const int64_t end = std::min(start(part + 1), wanted.start + wanted.size);
    if (begin >= end) return;
    const IndexRange columns = {begin, end - begin};
    const GemmPlan plan = PlanGemm(GetRuntime().target, kernels.geometry,
                                   problem, problem.m, columns.size);
    for (int64_t group = 0; group < desc_.groups; ++group) {
      const int64_t column = group * n_ + phase.columns.start;
      const auto finish = [&](const SummedBlock& block) {
        call_.Finish(tile, {column + block.column, block.columns});
      };
      GemmRun run = {.problem = problem,
                     .plan = plan,
                     .kernels = kernels,
                     .a = inputs.first + group * channels,
                     .b = {.data = packed_.Of(group, index).data.get() +
                                   skipped * kPanelWidth * kFloatBytes,
                           .bias = &packed_.floats[column],
                           .bounds = call_.bounds},
                     .c = c + column,
                     .c_stride = ordinary_.out_channels * kFloatBytes,
                     .generated = engine_.kernels_->Generated(plan.kind)};
      if (!engine_.Scatters()) run.epilogue = EpilogueOf(finish);
      RunGemm(run, {0, problem.m}, columns);
    }
  }

  const ConvEngine& engine_;
  const ConvCall& call_;
  const ConvDesc& desc_;
  const ConvDesc& ordinary_;
  const ConvArgs& args_;
  const ConvPanels& packed_;
  const ImageSize output_;
  const int64_t n_;  // of each group
  const int64_t column_parts_;
  const ImageTiles tiles_;
};

ConvEngine::ConvEngine(const ConvDesc& desc)
    : desc_(Checked(desc)),
      ordinary_(Ordinary(desc_)),
      limits_(ordinary_, ordinary_.out_channels,
              Depth(desc_) * desc_.out_channels),
      bounds_(BoundsOf(desc_)),
      planar_(PlanarConv::For(desc_)),
      projecting_(PlanarConv::Projecting(desc_)) {
  if (IsDepthwise(desc_)) {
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

ConvWeights ConvEngine::Pack(const ConvSource& source) const {
  ConvWeights packed;
  packed.panels_ = std::make_shared<ConvPanels>(PackConv(desc_, source));
  return packed;
}

// The offsets of the taps, which take two floats each, the inputs, and the
// results if they are scattered.
size_t ConvEngine::TaskFloats() const {
  const size_t floats =
      depthwise_
          ? depthwise_->TaskFloats()
          : TapFloats() + RoundUp<int64_t>(limits_.input_floats, kPanelWidth) +
                (Scatters() ? limits_.pixels * ordinary_.out_channels : 0);
  return std::max({floats, planar_ ? planar_->TaskFloats() : 0,
                   projecting_ ? projecting_->TaskFloats() : 0});
}

const PlanarConv* ConvEngine::PlanarFor(const ConvCall& call) const {
  if (projecting_ && projecting_->Suits(call)) return &*projecting_;
  return planar_ && planar_->Suits(call) ? &*planar_ : nullptr;
}

size_t ConvEngine::WorkspaceSize(int threads) const {
  return Workspace::Bytes(0, TaskFloats(), threads);
}

void ConvEngine::Run(const ConvArgs& args, const Executor& executor,
                     const BlockEpilogue& epilogue) const {
  const ImageSize output = OutputSize(desc_, {args.height, args.width});
  if (args.weights == nullptr || args.weights->panels_ == nullptr)
    Fail({"Conv: weights is null, or holds nothing"});
  if (!HaveSameWeights(args.weights->panels_->desc, desc_))
    Fail(
        {"Conv: the weights were packed for other channels, groups or "
         "windows"});
  if (!CheckImages("Conv", args, desc_.channels, output, desc_.out_channels))
    return;
  // Each output costs at least a few vector instructions.
  const int64_t depth = Depth(ordinary_) + 32;
  const double cost = static_cast<double>(args.batch * output.height *
                                          output.width * desc_.out_channels) *
                      static_cast<double>(depth);
  const Workspace workspace("Conv", args.workspace, args.workspace_bytes, 0,
                            TaskFloats(),
                            UsefulTasks(cost, executor.threads()));
  const int tasks = workspace.tasks();
  const ConvCall call = {
      {desc_, args.y, output, epilogue},
      args,
      *args.weights->panels_,
      bounds_ ? &*bounds_ : nullptr,
      OrdinaryAxis(desc_, desc_.height, args.height, output.height),
      OrdinaryAxis(desc_, desc_.width, args.width, output.width)};
  const PlanarConv* planar = PlanarFor(call);
  const auto run = [&](int task) {
    float* scratch = workspace.Of(task);
    if (planar != nullptr) {
      planar->Run(call, task, tasks, scratch);
    } else if (depthwise_) {
      depthwise_->Run({.args = args,
                       .down = call.down,
                       .across = call.across,
                       .weights = call.packed.floats.data(),
                       .output = &call},
                      task, tasks, scratch);
    } else {
      Job(*this, call, tasks).Run(task, tasks, scratch);
    }
  };
  executor.Run(tasks, std::cref(run));
}

void ConvEngine::Run(const ConvArgs& args, const Executor& executor) const {
  if (desc_.residual != (args.residual != nullptr) && args.batch != 0) {
    Fail({"Conv: residual is ",
          desc_.residual ? "null" : "given, but the description has none"});
  }
  if (desc_.residual && args.residual == args.y && args.batch != 0)
    Fail({"Conv: y overlaps residual"});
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
