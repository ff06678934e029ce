#include "jitkern/attention.h"

#include "helper/runtime/tier.h"
#include "ops/attention/checks.h"
#include "ops/attention/driver.h"
#include "ops/attention/engine.h"
#include "ops/parallel.h"
#include "refer/attention/attention.h"

namespace jitkern {
namespace internal {
namespace {

WorkspaceNeeds NeedsOf(const attention::Scratch& scratch, double cost) {
  return {scratch.partials * sizeof(float), scratch.task() * sizeof(float),
          cost};
}

void RunReference(const AttentionDesc& desc, const AttentionArgs& args,
                  const attention::Formula& formula, const Executor& executor) {
  const int64_t rows = args.queries * desc.heads;
  const auto attend = [&](IndexRange run, std::byte* /*scratch*/) {
    for (int64_t row = run.start; row < End(run); ++row) {
      refer::Attend(desc, args, formula, row / rows, row % rows / desc.heads,
                    row % desc.heads);
    }
  };
  ParallelFor(executor, {args.batch * rows, attention::CostOf(desc, args)},
              attend);
}

}  // namespace

AttentionEngine::AttentionEngine(const AttentionDesc& desc)
    : desc_(Checked(desc)) {
  if (PrecompiledTier().attention != nullptr) kernels_.emplace(desc_);
}

WorkspaceNeeds AttentionEngine::Needs(const AttentionArgs& args) const {
  CheckSizes(desc_, args);
  if (!kernels_ || args.batch == 0 || args.queries == 0) return {};
  return NeedsOf({kernels_->shape(), desc_, args},
                 attention::CostOf(desc_, args));
}

void AttentionEngine::Run(const AttentionArgs& given, const Executor& executor,
                          const attention::Formula& formula) const {
  const AttentionArgs args = Checked(desc_, given);
  if (args.batch == 0 || args.queries == 0) return;
  if (!kernels_) return RunReference(desc_, args, formula, executor);
  const double cost = attention::CostOf(desc_, args);
  const attention::Scratch scratch(kernels_->shape(), desc_, args);
  const Workspace workspace("Attention", args.workspace, args.workspace_bytes,
                            NeedsOf(scratch, cost), executor.threads());
  const attention::Plan plan(kernels_->shape(), desc_, args, scratch);
  const attention::Call call = {*kernels_,
                                desc_,
                                args,
                                formula,
                                scratch,
                                plan,
                                reinterpret_cast<float*>(workspace.shared())};
  const auto attend = [&call](IndexRange run, std::byte* memory) {
    RunTiles(call, run, reinterpret_cast<float*>(memory));
  };
  const auto merge = [&call](IndexRange heads, std::byte* /*memory*/) {
    MergeSplits(call, heads);
  };

  ParallelFor(executor, {TileCount(call), cost}, attend, workspace);
  if (plan.splits == 1) return;
  constexpr double kMergeCost = 8;
  const int64_t heads = args.batch * desc_.heads;
  const int64_t partials =
      heads * args.queries * plan.splits * desc_.value_size;
  ParallelFor(executor, {heads, kMergeCost * static_cast<double>(partials)},
              merge);
}

}  // namespace internal

Attention::Attention(const AttentionDesc& desc)
    : engine_(std::make_shared<internal::AttentionEngine>(desc)) {}

const AttentionDesc& Attention::desc() const { return engine_->desc(); }

size_t Attention::workspace_size(const AttentionArgs& args,
                                 const Executor& executor) const {
  return engine_->Needs(args).Bytes(executor.threads());
}

void Attention::Run(const AttentionArgs& args, const Executor& executor) const {
  engine_->Run(args, executor);
}

}  // namespace jitkern
