#include "helper/ops/gemm/engine.h"

#include <algorithm>
#include <memory>

#include "helper/ops/gemm/checks.h"
#include "helper/ops/gemm/split.h"
#include "helper/runtime/runtime.h"
#include "jit/base/arithmetic.h"
#include "jit/gemm/driver.h"
#include "jit/gemm/packed_layout.h"

namespace jitkern::internal {
namespace {

bool IsEmpty(const GemmArgs& args) {
  return args.m == 0 || args.n == 0 || args.batch == 0;
}

constexpr int64_t kFloatBytes = sizeof(float);

GemmProblem ProblemOf(const GemmDesc& desc, const GemmArgs& args,
                      const BlockEpilogue& epilogue) {
  // The strides of a matrix that is not read have passed no check.
  const int64_t lda = args.k > 0 ? args.lda : 0;
  const int64_t ldb = args.k > 0 && args.packed == nullptr ? args.ldb : 0;
  GemmProblem problem = {.m = args.m,
                         .n = args.n,
                         .k = args.k,
                         .a_stride = lda * kFloatBytes,
                         .b_stride = ldb * kFloatBytes,
                         .b_layout = UnpackedLayout(desc),
                         .transpose_a = desc.transpose_a,
                         .reproducible = desc.reproducible,
                         .batched = args.batch > 1,
                         .sums = epilogue.run == nullptr ? Sums::kFinal
                                 : epilogue.reads_c      ? Sums::kOnStack
                                                         : Sums::kInC};
  if (args.packed != nullptr) {
    problem.b_layout = BLayout::kPanels;
    problem.b_stride = kPanelWidth * args.k * WeightBytes(desc.weights);
    problem.weights = desc.weights;
  }
  return problem;
}

}  // namespace

// One call, with checked arguments and a C that is not empty.
class GemmEngine::Job {
 public:
  Job(const GemmEngine& engine, const GemmArgs& args, int threads,
      const BlockEpilogue& epilogue)
      : desc_(engine.desc_),
        kernels_(engine.kernels_.precompiled()),
        args_(args),
        epilogue_(epilogue),
        problem_(ProblemOf(desc_, args, epilogue)),
        split_(SplitGemm(kernels_.geometry, args, threads)),
        plan_(PlanGemm(engine.target_, kernels_.geometry, problem_,
                       split_.part_rows, split_.part_columns)),
        generated_(engine.kernels_.Generated(plan_.kind)) {}

  void Run(const Executor& executor) const {
    if (split_.tasks > 1) {
      // One captured pointer fits inside a std::function.
      return executor.Run(split_.tasks, [this](int task) { RunTask(task); });
    }
    for (int64_t batch = 0; batch < args_.batch; ++batch) {
      RunPart(batch, {0, args_.m}, {0, args_.n});
    }
  }

 private:
  void RunTask(int task) const {
    const int64_t down = CeilDiv(args_.m, split_.part_rows);
    const int64_t across = CeilDiv(args_.n, split_.part_columns);
    const int64_t parts = args_.batch * down * across;
    const int64_t end = PartStart(parts, split_.tasks, task + 1);
    for (int64_t i = PartStart(parts, split_.tasks, task); i < end; ++i) {
      const int64_t row = i / across % down * split_.part_rows;
      const int64_t column = i % across * split_.part_columns;
      RunPart(i / across / down,
              {row, std::min(split_.part_rows, args_.m - row)},
              {column, std::min(split_.part_columns, args_.n - column)});
    }
  }

  void RunPart(int64_t batch, IndexRange rows, IndexRange columns) const {
    GemmRun run = {.problem = problem_,
                   .plan = plan_,
                   .kernels = kernels_,
                   .a = nullptr,
                   .b = nullptr,
                   .c = args_.c + batch * args_.stride_c,
                   .c_stride = args_.ldc * kFloatBytes,
                   .alpha = desc_.alpha != 1 ? &desc_.alpha : nullptr,
                   .bias = args_.bias,
                   .generated = generated_,
                   .epilogue = epilogue_,
                   .batch = batch};
    if (args_.k > 0) run.a = args_.a + batch * args_.stride_a;
    if (args_.packed != nullptr) {
      const Panels& panels = *PanelsOf(*args_.packed);
      run.b = panels.data.get();
      if (!panels.scales.empty()) run.scales = panels.scales.data();
    } else if (args_.k > 0) {
      run.b = args_.b + batch * args_.stride_b;
    }
    RunGemm(run, rows, columns);
  }

  const GemmDesc& desc_;
  const MicroKernels& kernels_;
  const GemmArgs& args_;
  const BlockEpilogue& epilogue_;
  const GemmProblem problem_;
  const GemmSplit split_;
  const GemmPlan plan_;
  const GeneratedBlocks* const generated_;
};

GemmEngine::GemmEngine(const GemmDesc& desc)
    : GemmEngine(desc, GetRuntime().target.caches) {}

GemmEngine::GemmEngine(const GemmDesc& desc, const Caches& caches)
    : desc_(CheckedDesc(desc)),
      target_(GetRuntime().target),
      kernels_(desc_),
      epilogue_(desc_) {
  target_.caches = caches;
}

PackedWeights GemmEngine::Pack(const WeightSource& source) const {
  PackedWeights weights;
  weights.panels_ = std::make_shared<Panels>(PackPanels(source, desc_.weights));
  return weights;
}

void GemmEngine::Run(const GemmArgs& args, const Executor& executor,
                     const BlockEpilogue& epilogue) const {
  GemmArgs checked = args;
  CheckAndComplete(desc_, checked);
  if (IsEmpty(checked)) return;
  Job(*this, checked, executor.threads(), epilogue).Run(executor);
}

void GemmEngine::Run(const GemmArgs& args, const Executor& executor) const {
  struct Context {
    const Epilogue& epilogue;
    GemmArgs args;
  } context = {epilogue_, args};
  CheckAndComplete(desc_, context.args);
  if (IsEmpty(context.args)) return;
  const auto finish = [](const void* pointer, const SummedBlock& block) {
    const auto& [epilogue, call] = *static_cast<const Context*>(pointer);
    const float* residual = call.residual;
    if (residual != nullptr) {
      residual +=
          block.batch * call.stride_r + block.row * call.ldr + block.column;
    }
    epilogue.Run({block.rows, block.columns, block.sums, block.ld_sums,
                  residual, call.ldr, block.c, call.ldc});
  };
  BlockEpilogue epilogue;
  if (epilogue_.has_work()) {
    epilogue = {finish, &context, desc_.beta != 0 || args.residual == args.c};
  }
  Job(*this, context.args, executor.threads(), epilogue).Run(executor);
}

}  // namespace jitkern::internal
