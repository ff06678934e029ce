// A of an integer product, quantized into the workspace.
#ifndef JITKERN_OPS_GEMM_RECORDS_H_
#define JITKERN_OPS_GEMM_RECORDS_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "jit/gemm/block.h"
#include "jitkern/executor.h"
#include "jitkern/gemm.h"

namespace jitkern::internal {

class Records {
 public:
  // From one row to the next.
  static int64_t Stride(const QuantProblem& problem);
  static size_t WorkspaceSize(const QuantProblem& problem, int64_t batch,
                              int64_t m);

  // Finds room for the rows of checked arguments, or throws Error.
  Records(const QuantProblem& problem, const GemmArgs& args);

  // `integers` is null unless the caller has quantized A.
  void Write(const QuantKernels& kernels, bool transpose_a,
             const IntegerGemmArgs* integers, const Executor& executor) const;

  const char* Matrix(int64_t batch) const {
    return data_ + batch * args_.m * stride_;
  }

 private:
  const QuantProblem& problem_;
  const GemmArgs& args_;
  const int64_t stride_;
  std::unique_ptr<std::byte[]> owned_;
  char* data_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_RECORDS_H_
