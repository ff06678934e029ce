#include "ops/gemm/engine.h"

#include <algorithm>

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
  if (layout_.is_signed && !desc_.gated) {
    paired_kernels_.emplace(
        PossibleKinds(kSignedPairsLayout, true, desc_.transpose_a));
    if (!paired_kernels_->generated()) paired_kernels_.reset();
  }
}

int64_t GemmEngine::LeastPairedRows(const PackedWeights* weights) const {
  if (!paired_kernels_ || weights == nullptr) return INT64_MAX;
  return Panels::Of(*weights)->large_pairs.least_rows;
}

const BlockKernels& GemmEngine::KernelsFor(const PackedWeights* weights,
                                           int64_t rows) const {
  return paired_kernels_ && rows >= LeastPairedRows(weights) ? *paired_kernels_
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
         kernels_.dot_method() == other.kernels_.dot_method() &&
         LeastPairedRows(weights) == other.LeastPairedRows(other_weights);
}

WorkspaceNeeds GemmEngine::Needs(const GemmArgs& args, bool routed) const {
  GemmArgs sizes = args;
  CheckSizes(desc_, sizes);
  return {.shared_bytes =
              StagedBytes(QuantProblemOf(sizes.k, kernels_), sizes, routed)};
}

void GemmEngine::Run(const IntegerGemmArgs& args, const Executor& executor,
                     Span<Expert> experts, const Route* route) const {
  GemmCall call(*this, args, route);
  const GemmArgs& checked = call.args();
  const auto finish = [&](const SummedBlock& block) {
    const float* residual = checked.residual;
    if (residual != nullptr)
      residual += block.batch * checked.stride_r + block.row * checked.ldr +
                  block.column;
    epilogue_.Run({block.rows, block.columns, block.sums, block.ld_sums,
                   residual, checked.ldr, block.c, checked.ldc, block.gate});
  };
  const auto scatter = [&](const SummedBlock& block) {
    SummedBlock one = block;
    one.rows = 1;
    for (int64_t i = 0; i < block.rows; ++i) {
      one.row = route->Unsorted(block.row + i);
      one.c = checked.c + one.row * checked.ldc + block.column;
      one.sums = block.sums + i * block.ld_sums;
      if (block.gate != nullptr) one.gate = block.gate + i * block.ld_sums;
      if (epilogue_.has_work()) {
        finish(one);
      } else {
        std::copy_n(one.sums, one.columns, one.c);
      }
    }
  };
  if (route != nullptr) {
    call.epilogue = EpilogueOf(scatter);
    call.epilogue.reads_c = true;
  } else if (epilogue_.has_work()) {
    call.epilogue = EpilogueOf(finish);
    call.epilogue.reads_c = desc_.beta != 0 || checked.residual == checked.c;
  }
  if (!call.empty()) RunProducts({&call, 1}, executor, experts);
}

}  // namespace jitkern::internal
