#include "ops/gemm/records.h"

#include <algorithm>
#include <functional>

#include "jit/base/error.h"
#include "jit/base/narrow_float.h"

namespace jitkern::internal {
namespace {

// Row `index`, counted through the batch.
SourceRow RowOf(const GemmArgs& args, bool transpose_a,
                const IntegerGemmArgs* integers, int64_t index) {
  SourceRow row = {
      .data = args.a,
      .type = integers != nullptr ? integers->code_type : DType::kF32,
      .size = args.k,
      .stride = transpose_a ? args.lda : 1};
  if (args.k > 0) {
    const int64_t first = index / args.m * args.stride_a +
                          index % args.m * (transpose_a ? 1 : args.lda);
    row.data =
        static_cast<const char*>(row.data) + first * ElementBytes(row.type);
  }
  if (integers == nullptr) return row;
  if (integers->scales != nullptr) {
    row.scale = integers->scales[index * integers->scale_stride];
  }
  if (integers->zero_points != nullptr) {
    row.zero_point = static_cast<int32_t>(ElementAt(
        integers->zero_points, row.type, index * integers->zero_point_stride));
  }
  return row;
}

}  // namespace

// An odd number of cache lines, so that the rows spread over all sets of L1.
int64_t Records::Stride(const QuantProblem& problem) {
  const QuantShape& shape = problem.shape;
  const int64_t bytes =
      shape.depth / shape.group * RecordBytes(problem.method, shape.group);
  return (CeilDiv(bytes, kCacheLineBytes) | 1) * kCacheLineBytes;
}

size_t Records::WorkspaceSize(const QuantProblem& problem, int64_t batch,
                              int64_t m) {
  CheckBytes("Gemm", "batch x m x k", {batch, m, problem.shape.depth}, 8);
  return batch * m * Stride(problem) + kCacheLineBytes;
}

Records::Records(const QuantProblem& problem, const GemmArgs& args)
    : problem_(problem), args_(args), stride_(Stride(problem)) {
  size_t bytes = WorkspaceSize(problem, args.batch, args.m);
  void* workspace = args.workspace;
  if (workspace == nullptr) {
    owned_.reset(new std::byte[bytes]);
    workspace = owned_.get();
  } else if (args.workspace_bytes < bytes) {
    Fail({"Gemm: workspace_bytes = ", args.workspace_bytes,
          " is less than the ", bytes, " that this call needs"});
  }
  data_ = static_cast<char*>(std::align(kCacheLineBytes, 0, workspace, bytes));
}

void Records::Write(const QuantKernels& kernels, bool transpose_a,
                    const IntegerGemmArgs* integers,
                    const Executor& executor) const {
  // Fewer take less time than waking a thread does.
  constexpr int64_t kMinTaskElements = 1 << 13;
  const int64_t rows = args_.batch * args_.m;
  const auto tasks = static_cast<int>(
      std::clamp<int64_t>(rows * args_.k / kMinTaskElements, 1,
                          std::min<int64_t>(executor.threads(), rows)));
  const auto write = [&](int task) {
    const int64_t end = PartStart(rows, tasks, task + 1);
    for (int64_t i = PartStart(rows, tasks, task); i < end; ++i) {
      kernels.quantize(problem_, RowOf(args_, transpose_a, integers, i),
                       data_ + i * stride_);
    }
  };
  executor.Run(tasks, std::cref(write));
}

}  // namespace jitkern::internal
