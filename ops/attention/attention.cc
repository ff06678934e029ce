#include "jitkern/attention.h"

#include <algorithm>
#include <atomic>
#include <functional>

#include "helper/runtime/tier.h"
#include "jit/base/error.h"
#include "ops/attention/checks.h"
#include "ops/attention/driver.h"
#include "ops/attention/engine.h"
#include "ops/workspace.h"
#include "refer/attention/attention.h"

namespace jitkern {
namespace internal {
namespace {

// Calls work(item, task) for each item. A task takes the next one that is left,
// so a slow thread holds up no more than its own item.
template <class Work>
void ShareOut(const Executor& executor, int tasks, int64_t items, Work work) {
  std::atomic<int64_t> next = 0;
  const auto run = [&](int task) {
    for (int64_t item = next++; item < items; item = next++) work(item, task);
  };
  executor.Run(static_cast<int>(std::min<int64_t>(tasks, items)),
               std::cref(run));
}

}  // namespace

AttentionEngine::AttentionEngine(const AttentionDesc& desc)
    : desc_(Checked(desc)) {
  if (HasVectorTiers(GetRuntime().target)) kernels_.emplace(desc_);
}

size_t AttentionEngine::WorkspaceSize(const AttentionArgs& args,
                                      int threads) const {
  CheckSizes(desc_, args);
  if (!kernels_ || args.batch == 0 || args.queries == 0) return 0;
  const attention::Scratch scratch(kernels_->shape(), desc_, args);
  return Workspace::Bytes(scratch.partials, scratch.task(),
                          attention::UsefulTasks(desc_, args, threads));
}

void AttentionEngine::Run(const AttentionArgs& given, const Executor& executor,
                          const attention::Formula& formula) const {
  const AttentionArgs args = Checked(desc_, given);
  if (args.batch == 0 || args.queries == 0) return;
  const int tasks = attention::UsefulTasks(desc_, args, executor.threads());
  if (!kernels_) return RunReference(args, formula, executor, tasks);
  RunTiles(args, formula, executor, tasks);
}

void AttentionEngine::RunReference(const AttentionArgs& args,
                                   const attention::Formula& formula,
                                   const Executor& executor, int tasks) const {
  const int64_t rows = args.queries * desc_.heads;
  ShareOut(executor, tasks, args.batch * rows, [&](int64_t row, int) {
    refer::Attend(desc_, args, formula, row / rows, row % rows / desc_.heads,
                  row % desc_.heads);
  });
}

void AttentionEngine::RunTiles(const AttentionArgs& args,
                               const attention::Formula& formula,
                               const Executor& executor, int tasks) const {
  const attention::Scratch scratch(kernels_->shape(), desc_, args);
  const Workspace workspace("Attention", args.workspace, args.workspace_bytes,
                            scratch.partials, scratch.task(), tasks);
  const attention::Plan plan(kernels_->shape(), desc_, args, scratch,
                             workspace.tasks());
  const attention::Call call = {
      *kernels_, desc_, args, formula, scratch, plan, workspace.shared()};
  ShareOut(executor, workspace.tasks(), plan.panels(),
           [&](int64_t panel, int task) {
             attention::RunPanel(call, panel, workspace.Of(task));
           });
  if (plan.splits > 1) attention::MergeSplits(call);
}

}  // namespace internal

Attention::Attention(const AttentionDesc& desc)
    : engine_(std::make_shared<internal::AttentionEngine>(desc)) {}

const AttentionDesc& Attention::desc() const { return engine_->desc(); }

size_t Attention::workspace_size(const AttentionArgs& args) const {
  return engine_->WorkspaceSize(args, 1);
}

size_t Attention::workspace_size(const AttentionArgs& args,
                                 const Executor& executor) const {
  return engine_->WorkspaceSize(args, executor.threads());
}

void Attention::Run(const AttentionArgs& args) const {
  engine_->Run(args, Executor());
}

void Attention::Run(const AttentionArgs& args, const Executor& executor) const {
  engine_->Run(args, executor);
}

}  // namespace jitkern
