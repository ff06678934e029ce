#include "ops/gemm/call.h"

#include <algorithm>
#include <cstring>

#include "jit/base/error.h"
#include "jit/base/narrow_float.h"
#include "ops/gemm/checks.h"

namespace jitkern::internal {
namespace {

GemmWeights WeightsOf(const PackedWeights* packed, const float* bias) {
  if (packed == nullptr) return {.bias = bias};
  const Panels& panels = *Panels::Of(*packed);
  return {.data = panels.data, .scales = panels.scales(), .bias = bias};
}

int64_t StagedStride(const QuantProblem& problem, int64_t k) {
  return problem.integer ? QuantizedStride(problem)
                         : SpreadStride(k * kFloatBytes);
}

// Judges by a sample, which decides only the speed.
template <class RowAt>
bool HasManyHighCodes(int64_t rows, RowAt row_at) {
  constexpr int kSamples = 64;
  constexpr int kHighCode = 200;
  constexpr int kColumnStep = 37;  // shares no factor with the samples
  int high = 0;
  for (int i = 0; i < kSamples; ++i) {
    const SourceRow row = row_at(i * rows / kSamples);
    const int64_t column = i * kColumnStep % kSamples * row.size / kSamples;
    const double code = ElementAt(row.data, row.type, column * row.stride) -
                        CodeShift(DotMethod::kSignedPairs, row.type);
    if (code >= kHighCode) ++high;
  }
  return high > kSamples / 8;
}

}  // namespace

int64_t QuantizedStride(const QuantProblem& problem) {
  const QuantShape& shape = problem.shape;
  return SpreadStride(shape.depth / shape.group *
                      ActivationBytes(problem.method, shape.group));
}

size_t StagedBytes(const QuantProblem& problem, const GemmArgs& sizes,
                   bool routed) {
  if (!problem.integer && !routed) return 0;
  CheckBytes(
      "Gemm", "batch x m x k",
      {sizes.batch, sizes.m, problem.integer ? problem.shape.depth : sizes.k},
      8);
  return sizes.batch * sizes.m * StagedStride(problem, sizes.k);
}

GemmCall::GemmCall(const GemmEngine& engine, const IntegerGemmArgs& args,
                   const Route* route)
    : engine_(&engine), args_(args), route_(route) {
  CheckAndComplete(engine.desc(), engine.layout(), args_);
  kernels_ = &engine.KernelsFor(args_.packed, args_.m);
  // High codes saturate most large pairs, and each loss is added on its own.
  // Only a list so short that it repays a single row is then worth it.
  const BlockKernels* for_one_row = &engine.KernelsFor(args_.packed, 1);
  if (for_one_row != kernels_ && !empty() && args_.k > 0 &&
      HasManyHighCodes(rows_of_a(),
                       [this](int64_t row) { return RowOfA(row); })) {
    kernels_ = for_one_row;
  }
  quant_ = engine.QuantProblemOf(args_.k, *kernels_);
}

SourceRow GemmCall::RowOfA(int64_t index) const {
  const bool transposed = engine_->desc().transpose_a;
  SourceRow row = {.data = args_.a,
                   .type = engine_->layout().is_for_integer_gemm()
                               ? args_.code_type
                               : DType::kF32,
                   .size = args_.k,
                   .stride = transposed ? args_.lda : 1};
  if (args_.k > 0) {
    const int64_t first = index / args_.m * args_.stride_a +
                          index % args_.m * (transposed ? 1 : args_.lda);
    row.data =
        static_cast<const char*>(row.data) + first * ElementBytes(row.type);
  }
  if (args_.scales != nullptr)
    row.scale = args_.scales[index * args_.scale_stride];
  if (args_.zero_points != nullptr) {
    row.zero_point = static_cast<int32_t>(ElementAt(
        args_.zero_points, row.type, index * args_.zero_point_stride));
  }
  return row;
}

void GemmCall::Stage(IndexRange rows) const {
  const int64_t stride = StagedStride(quant_, args_.k);
  const auto place = [&](int64_t row) {
    if (route_ != nullptr) row = route_->Sorted(row);
    return reinterpret_cast<char*>(staged) + row * stride;
  };
  for (int64_t i = rows.start; i < End(rows); ++i) {
    const SourceRow row = RowOfA(i);
    char* to = place(i * repeats());
    if (quant_.integer) {
      kernels_->precompiled().quant->quantize(quant_, row, to);
    } else if (row.size > 0) {
      std::memcpy(to, row.data, row.size * sizeof(float));
    }
    for (int64_t copy = 1; copy < repeats(); ++copy)
      std::copy_n(to, stride, place(i * repeats() + copy));
  }
}

GemmProblem GemmCall::ProblemOf(const Expert& weights) const {
  const GemmDesc& desc = engine_->desc();
  // The strides of a matrix that is not read have passed no check.
  const int64_t lda = args_.k > 0 ? args_.lda : 0;
  const int64_t ldb = args_.k > 0 && weights.packed == nullptr ? args_.ldb : 0;
  GemmProblem problem = {.m = weights.rows,
                         .n = args_.n,
                         .k = args_.k,
                         .a_stride = lda * kFloatBytes,
                         .b_stride = ldb * kFloatBytes,
                         .b_layout = UnpackedLayout(desc),
                         .transpose_a = desc.transpose_a,
                         .reproducible = desc.reproducible,
                         .batched = args_.batch > 1,
                         .sums = desc.gated                ? Sums::kGated
                                 : epilogue.run == nullptr ? Sums::kFinal
                                 : epilogue.reads_c        ? Sums::kOnStack
                                                           : Sums::kInC};
  if (weights.packed == nullptr) return problem;
  const Panels& panels = *Panels::Of(*weights.packed);
  problem.b_layout = BLayout::kPanels;
  problem.b_stride = panels.panel_bytes;
  problem.weights = panels.layout.type;
  if (quant_.layout != nullptr) problem.quant = &quant_;
  if (quant_.integer) problem.k = quant_.shape.depth;
  if (stages()) {
    problem.a_stride = StagedStride(quant_, args_.k);
    problem.transpose_a = false;
  }
  return problem;
}

GemmPlan GemmCall::Plan() const {
  return PlanGemm(engine_->target(), kernels_->precompiled().geometry,
                  ProblemOf(weights()), args_.m, args_.n);
}

void GemmCall::Multiply(const Box& box, const Expert& weights,
                        std::byte* scratch) const {
  const GemmDesc& desc = engine_->desc();
  const MicroKernels& kernels = kernels_->precompiled();
  const GemmProblem problem = ProblemOf(weights);
  const GemmPlan plan = PlanGemm(engine_->target(), kernels.geometry, problem,
                                 box.rows.size, box.columns.size);
  GemmRun run = {.problem = problem,
                 .plan = plan,
                 .kernels = kernels,
                 .a = nullptr,
                 .b = WeightsOf(weights.packed, weights.bias),
                 .c = nullptr,
                 .c_stride = args_.ldc * kFloatBytes,
                 .gate = WeightsOf(weights.gate, weights.gate_bias),
                 .integer_c = args_.sums != nullptr,
                 .generated = kernels_->Generated(plan.kind),
                 .epilogue = epilogue};
  run.epilogue.scratch = scratch;
  if (quant_.method == DotMethod::kSignedPairs)
    run.b.large = Panels::Of(*weights.packed)->large_pairs.view();
  if (desc.alpha != 1) run.b.alpha = &desc.alpha;
  for (run.batch = box.matrices.start; run.batch < End(box.matrices);
       ++run.batch) {
    if (stages()) {
      run.a = staged + run.batch * args_.m * problem.a_stride;
    } else if (args_.k > 0) {
      run.a = args_.a + run.batch * args_.stride_a;
    }
    if (weights.packed == nullptr && args_.k > 0)
      run.b.data = args_.b + run.batch * args_.stride_b;
    run.c = args_.c + run.batch * args_.stride_c;
    RunGemm(run, box.rows, box.columns);
  }
}

}  // namespace jitkern::internal
