#include "ops/gemm/engine.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "helper/runtime/runtime.h"
#include "jit/base/arithmetic.h"
#include "jit/gemm/driver.h"
#include "jit/gemm/packed_layout.h"
#include "jit/quant/formats.h"
#include "ops/gemm/checks.h"
#include "ops/gemm/records.h"
#include "ops/gemm/split.h"

namespace jitkern::internal {
namespace {

bool IsEmpty(const GemmArgs& args) {
  return args.m == 0 || args.n == 0 || args.batch == 0;
}

constexpr int64_t kFloatBytes = sizeof(float);

GemmProblem ProblemOf(const GemmDesc& desc, const GemmArgs& args,
                      const QuantProblem& quant,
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
                         .sums = desc.gated                ? Sums::kGated
                                 : epilogue.run == nullptr ? Sums::kFinal
                                 : epilogue.reads_c        ? Sums::kOnStack
                                                           : Sums::kInC};
  if (args.packed == nullptr) return problem;
  const Panels& panels = *GemmEngine::PanelsOf(*args.packed);
  problem.b_layout = BLayout::kPanels;
  problem.b_stride = panels.panel_bytes;
  problem.weights = panels.storage.type;
  if (quant.layout != nullptr) problem.quant = &quant;
  if (quant.integer) {
    problem.k = quant.shape.depth;
    problem.a_stride = Records::Stride(quant);
    problem.transpose_a = false;
  }
  return problem;
}

GemmWeights WeightsOf(const PackedWeights& packed, const float* bias) {
  const Panels& panels = *GemmEngine::PanelsOf(packed);
  return {.data = panels.data.get(),
          .scales = panels.scales.empty() ? nullptr : panels.scales.data(),
          .bias = bias};
}

}  // namespace

// One call, with checked arguments and a C that is not empty.
class GemmEngine::Job {
 public:
  Job(const GemmEngine& engine, const GemmArgs& args,
      const IntegerGemmArgs* integers, int threads,
      const BlockEpilogue& epilogue)
      : desc_(engine.desc_),
        blocks_(engine.KernelsFor(args.packed)),
        kernels_(blocks_.precompiled()),
        args_(args),
        integers_(integers),
        epilogue_(epilogue),
        quant_(engine.QuantProblemOf(args.k, blocks_)),
        problem_(ProblemOf(desc_, args, quant_, epilogue)),
        split_(SplitGemm(kernels_.geometry, args, threads)),
        plan_(PlanGemm(engine.target_, kernels_.geometry, problem_,
                       split_.part_rows, split_.part_columns)),
        generated_(blocks_.Generated(plan_.kind)) {}

  void Run(const Executor& executor, bool is_quantized = false) {
    if (quant_.integer) records_.emplace(quant_, args_);
    if (quant_.integer && !is_quantized) {
      records_->Write(*kernels_.quant, desc_.transpose_a, integers_, executor);
    }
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
    GemmRun run = {
        .problem = problem_,
        .plan = plan_,
        .kernels = kernels_,
        .a = nullptr,
        .b = {.bias = args_.bias},
        .c = args_.c + batch * args_.stride_c,
        .c_stride = args_.ldc * kFloatBytes,
        .integer_c = integers_ != nullptr && integers_->sums != nullptr,
        .generated = generated_,
        .epilogue = epilogue_,
        .batch = batch};
    if (records_) {
      run.a = records_->Matrix(batch);
    } else if (args_.k > 0) {
      run.a = args_.a + batch * args_.stride_a;
    }
    if (args_.packed != nullptr) {
      run.b = WeightsOf(*args_.packed, args_.bias);
    } else if (args_.k > 0) {
      run.b.data = args_.b + batch * args_.stride_b;
    }
    if (desc_.alpha != 1) run.b.alpha = &desc_.alpha;
    if (desc_.gated) run.gate = WeightsOf(*args_.gate, args_.gate_bias);
    RunGemm(run, rows, columns);
  }

  const GemmDesc& desc_;
  const BlockKernels& blocks_;
  const MicroKernels& kernels_;
  const GemmArgs& args_;
  const IntegerGemmArgs* const integers_;
  const BlockEpilogue& epilogue_;
  const QuantProblem quant_;
  const GemmProblem problem_;
  const GemmSplit split_;
  const GemmPlan plan_;
  const GeneratedBlocks* const generated_;
  std::optional<Records> records_;
};

GemmEngine::GemmEngine(const GemmDesc& desc)
    : GemmEngine(desc, GetRuntime().target.caches) {}

GemmEngine::GemmEngine(const GemmDesc& desc, const Caches& caches)
    : desc_(desc),
      storage_(StorageOf(desc)),
      target_(GetRuntime().target),
      kernels_(desc_),
      epilogue_(desc_) {
  target_.caches = caches;
  if (storage_.layout == &kZeroPointLayout &&
      kernels_.dot_method() == DotMethod::kWords) {
    narrow_kernels_.emplace(
        PossibleKinds(kNarrowLayout, true, desc_.transpose_a));
    if (!narrow_kernels_->generated()) narrow_kernels_.reset();
  }
}

const BlockKernels& GemmEngine::KernelsFor(const PackedWeights* weights) const {
  return narrow_kernels_ && !desc_.gated && weights != nullptr &&
                 PanelsOf(*weights)->is_narrow
             ? *narrow_kernels_
             : kernels_;
}

PackedWeights GemmEngine::Share(Panels panels) {
  PackedWeights weights;
  weights.panels_ = std::make_shared<Panels>(std::move(panels));
  return weights;
}

QuantProblem GemmEngine::QuantProblemOf(int64_t k,
                                        const BlockKernels& kernels) const {
  if (storage_.layout == nullptr) return {};
  return {&kernels == &kernels_ ? storage_.layout : &kNarrowLayout,
          ShapeOf(*storage_.layout, k), desc_.compute == Compute::kI8,
          kernels.dot_method(), kernels.generated()};
}

size_t GemmEngine::WorkspaceSize(const GemmArgs& args) const {
  GemmArgs sizes = args;
  CheckSizes(desc_, sizes);
  if (desc_.compute == Compute::kF32) return 0;
  return Records::WorkspaceSize(QuantProblemOf(sizes.k, kernels_), sizes.batch,
                                sizes.m);
}

void GemmEngine::Run(const GemmArgs& args, const Executor& executor,
                     const Extras& extras) const {
  GemmArgs checked = args;
  CheckAndComplete(desc_, storage_, checked);
  if (IsEmpty(checked)) return;
  Job(*this, checked, nullptr, executor.threads(), extras.epilogue)
      .Run(executor, extras.is_quantized);
}

void GemmEngine::Run(const IntegerGemmArgs& args, const Executor& executor,
                     const Extras& extras) const {
  const GemmArgs checked = Checked(desc_, storage_, args);
  if (IsEmpty(checked)) return;
  Job(*this, checked, &args, executor.threads(), extras.epilogue)
      .Run(executor, extras.is_quantized);
}

void GemmEngine::Run(const GemmArgs& args, const Executor& executor) const {
  GemmArgs checked = args;
  CheckAndComplete(desc_, storage_, checked);
  RunChecked(checked, nullptr, executor);
}

void GemmEngine::Run(const IntegerGemmArgs& args,
                     const Executor& executor) const {
  RunChecked(Checked(desc_, storage_, args), &args, executor);
}

void GemmEngine::RunChecked(const GemmArgs& args,
                            const IntegerGemmArgs* integers,
                            const Executor& executor) const {
  if (IsEmpty(args)) return;
  const struct Context {
    const Epilogue& epilogue;
    const GemmArgs& args;
  } context = {epilogue_, args};
  const auto finish = [](const void* pointer, const SummedBlock& block) {
    const auto& [epilogue, call] = *static_cast<const Context*>(pointer);
    const float* residual = call.residual;
    if (residual != nullptr) {
      residual +=
          block.batch * call.stride_r + block.row * call.ldr + block.column;
    }
    epilogue.Run({block.rows, block.columns, block.sums, block.ld_sums,
                  residual, call.ldr, block.c, call.ldc, block.gate});
  };
  BlockEpilogue epilogue;
  if (epilogue_.has_work()) {
    epilogue = {finish, &context, desc_.beta != 0 || args.residual == args.c};
  }
  Job(*this, args, integers, executor.threads(), epilogue).Run(executor);
}

}  // namespace jitkern::internal
