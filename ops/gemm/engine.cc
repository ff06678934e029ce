#include "ops/gemm/engine.h"

#include "helper/runtime/runtime.h"
#include "jit/quant/formats.h"
#include "ops/gemm/checks.h"
#include "ops/gemm/products.h"

namespace jitkern::internal {

GemmEngine::GemmEngine(const GemmDesc& desc)
    : GemmEngine(desc, GetRuntime().target.caches) {}

GemmEngine::GemmEngine(const GemmDesc& desc, const Caches& caches)
    : desc_(desc),
      layout_(LayoutOf(desc)),
      target_(GetRuntime().target),
      kernels_(desc_),
      epilogue_("Gemm", {.beta = desc.beta,
                         .activation = {.kernel = desc.activation},
                         .residual = desc.residual ? Residual::kAfterActivation
                                                   : Residual::kNone,
                         .gated = desc.gated}) {
  target_.caches = caches;
  if (layout_.is_for_integer_gemm() &&
      kernels_.dot_method() == DotMethod::kWords) {
    reduced_range_kernels_.emplace(
        PossibleKinds(kReducedRangeLayout, true, desc_.transpose_a));
    if (!reduced_range_kernels_->generated()) reduced_range_kernels_.reset();
  }
}

const BlockKernels& GemmEngine::KernelsFor(const PackedWeights* weights) const {
  return reduced_range_kernels_ && !desc_.gated && weights != nullptr &&
                 Panels::Of(*weights)->has_reduced_range
             ? *reduced_range_kernels_
             : kernels_;
}

QuantProblem GemmEngine::QuantProblemOf(int64_t k,
                                        const BlockKernels& kernels) const {
  const QuantLayout* layout = kernels.quant_layout();
  if (layout == nullptr) return {};
  return {layout, ShapeOf(*layout, k), desc_.compute == Compute::kI8,
          kernels.dot_method(), kernels.generated()};
}

bool GemmEngine::QuantizesLike(const PackedWeights* weights,
                               const GemmEngine& other,
                               const PackedWeights* other_weights) const {
  return desc_.compute == other.desc_.compute && layout_ == other.layout_ &&
         KernelsFor(weights).dot_method() ==
             other.KernelsFor(other_weights).dot_method();
}

WorkspaceNeeds GemmEngine::Needs(const GemmArgs& args) const {
  GemmArgs sizes = args;
  CheckSizes(desc_, sizes);
  return {.shared_bytes =
              QuantizedBytes(QuantProblemOf(sizes.k, kernels_), sizes)};
}

void GemmEngine::Run(const IntegerGemmArgs& args, const Executor& executor,
                     Span<Expert> experts) const {
  GemmCall call(*this, args);
  const auto finish = [&, &checked = call.args()](const SummedBlock& block) {
    const float* residual = checked.residual;
    if (residual != nullptr)
      residual += block.batch * checked.stride_r + block.row * checked.ldr +
                  block.column;
    epilogue_.Run({block.rows, block.columns, block.sums, block.ld_sums,
                   residual, checked.ldr, block.c, checked.ldc, block.gate});
  };
  if (epilogue_.has_work()) {
    call.epilogue = EpilogueOf(finish);
    call.epilogue.reads_c =
        desc_.beta != 0 || call.args().residual == call.args().c;
  }
  if (!call.empty()) RunProducts({&call, 1}, executor, experts);
}

}  // namespace jitkern::internal
