#include "ops/conv/engine.h"

#include <algorithm>
#include <functional>

#include "jit/base/error.h"
#include "ops/conv/checks.h"

namespace jitkern {
namespace internal {
namespace {

// A residual comes before the activation, and so leaves that to the epilogue.
std::optional<Bounds> BoundsOf(const ConvDesc& desc) {
  if (desc.residual) return std::nullopt;
  if (desc.activation == ConvActivation::kRelu) return Bounds{.low = 0};
  if (desc.activation != ConvActivation::kClip) return std::nullopt;
  return Bounds{desc.min, desc.max};
}

Activation ActivationOf(const ConvDesc& desc) {
  switch (desc.activation) {
    case ConvActivation::kNone:
      break;
    case ConvActivation::kRelu:
      return {.kernel = kVRelu};
    case ConvActivation::kClip:
      return {.kind = Activation::kClip, .bounds = {desc.min, desc.max}};
    case ConvActivation::kLeakyRelu:
      return {.kind = Activation::kLeakyRelu, .slope = desc.alpha};
    case ConvActivation::kHardSwish:
      return {.kind = Activation::kHardSwish};
    case ConvActivation::kSilu:
      return {.kernel = kVSilu};
    case ConvActivation::kGelu:
      return {.kernel = kVGelu};
    case ConvActivation::kSigmoid:
      return {.kernel = kVSigmoid};
    case ConvActivation::kTanh:
      return {.kernel = kVTanh};
  }
  return {};
}

}  // namespace

ConvEngine::ConvEngine(const ConvDesc& desc)
    : desc_(Checked(desc)),
      bounds_(BoundsOf(desc_)),
      epilogue_("Conv",
                {.activation = bounds_ ? Activation() : ActivationOf(desc_),
                 .residual = desc_.residual ? Residual::kBeforeActivation
                                            : Residual::kNone}) {
  const auto add = [this](std::unique_ptr<ConvAlgorithm> algorithm) {
    if (algorithm == nullptr) return;
    task_floats_ = std::max(task_floats_, algorithm->TaskFloats());
    algorithms_.push_back(std::move(algorithm));
  };
  add(MakeWinograd(desc_, bounds_.value_or(Bounds())));
  add(MakeProjecting(desc_));
  add(MakePlanar(desc_));
  add(MakeGeneral(desc_, bounds_.value_or(Bounds())));
}

ConvWeights ConvEngine::Pack(const ConvSource& source, const Executor& executor,
                             const ConvUse& use) const {
  ConvPanels panels = PackConv(desc_, source, executor);
  for (const auto& algorithm : algorithms_)
    algorithm->Pack(use, executor, panels);
  ConvWeights packed;
  packed.panels_ = std::make_shared<ConvPanels>(std::move(panels));
  return packed;
}

std::optional<ConvCall> ConvEngine::Prepare(
    const ConvArgs& args, const BlockEpilogue& epilogue) const {
  const ImageSize output = OutputSize(desc_, {args.height, args.width});
  if (args.weights == nullptr || args.weights->panels_ == nullptr)
    Fail({"Conv: weights is null, or holds nothing"});
  if (PackingKey(args.weights->panels_->desc) != PackingKey(desc_))
    Fail(
        {"Conv: the weights were packed for other channels, groups or "
         "windows"});
  if (!CheckImages("Conv", args, desc_.channels, output, desc_.out_channels))
    return std::nullopt;
  return ConvCall{{desc_, args.y, output, epilogue},
                  args,
                  *args.weights->panels_,
                  bounds_ ? &*bounds_ : nullptr,
                  OrdinaryAxis(desc_, desc_.height, args.height, output.height),
                  OrdinaryAxis(desc_, desc_.width, args.width, output.width)};
}

const ConvAlgorithm& ConvEngine::AlgorithmFor(const ConvCall& call) const {
  return **std::ranges::find_if(
      algorithms_, [&call](const auto& own) { return own->Suits(call); });
}

void ConvEngine::Run(const ConvArgs& args, const Executor& executor,
                     const BlockEpilogue& epilogue) const {
  const std::optional<ConvCall> prepared = Prepare(args, epilogue);
  if (!prepared) return;
  const ConvCall& call = *prepared;
  const ConvAlgorithm& algorithm = AlgorithmFor(call);
  WorkspaceNeeds needs = Needs(epilogue.scratch_bytes);
  needs.cost = call.Cost();
  const Workspace workspace("Conv", args.workspace, args.workspace_bytes, needs,
                            executor.threads());
  const auto run = [&](const ImageRegion& region, std::byte* scratch) {
    ConvCall own = call;
    own.epilogue.scratch = scratch;
    algorithm.Run(own, region,
                  reinterpret_cast<float*>(scratch + epilogue.scratch_bytes));
  };
  ShareOutputs(executor, workspace, needs.cost, algorithm.SheetsOf(call),
               algorithm.GridOf(call), std::cref(run));
}

void ConvEngine::Run(const ConvArgs& args, const Executor& executor) const {
  if (args.batch != 0) {
    CheckOptional("Conv", "residual", desc_.residual, args.residual);
    if (desc_.residual && args.residual == args.y)
      Fail({"Conv: y overlaps residual"});
  }
  const auto finish = [&](const SummedBlock& block) {
    const float* residual =
        desc_.residual ? args.residual + (block.c - args.y) : nullptr;
    epilogue_.Run({block.rows, block.columns, block.c, block.ld_sums, residual,
                   block.ld_sums, block.c, block.ld_sums, nullptr});
  };
  Run(args, executor,
      epilogue_.has_work() ? EpilogueOf(finish) : BlockEpilogue());
}

}  // namespace internal

Conv::Conv(const ConvDesc& desc)
    : engine_(std::make_shared<internal::ConvEngine>(desc)) {}

const ConvDesc& Conv::desc() const { return engine_->desc(); }

ConvWeights Conv::Pack(const float* weights, const float* bias,
                       const BatchNorm* norm, const Executor& executor) const {
  return engine_->Pack({{weights}, {bias}, norm}, executor);
}

ImageSize Conv::output_size(ImageSize input) const {
  return internal::OutputSize(desc(), input);
}

size_t Conv::workspace_size(const Executor& executor) const {
  return engine_->Needs().Bytes(executor.threads());
}

void Conv::Run(const ConvArgs& args, const Executor& executor) const {
  engine_->Run(args, executor);
}

}  // namespace jitkern
