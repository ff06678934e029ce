// One call of a GemmEngine, in steps that threads can share.
#ifndef JITKERN_OPS_GEMM_CALL_H_
#define JITKERN_OPS_GEMM_CALL_H_

#include <cstddef>
#include <cstdint>

#include "jit/gemm/driver.h"
#include "jitkern/gemm.h"
#include "ops/gemm/engine.h"

namespace jitkern::internal {

// From one row of quantized activations to the next.
int64_t QuantizedStride(const QuantProblem& problem);
// A is staged, that is copied into the workspace, to be quantized or sorted.
// This is 0 where neither is needed.
size_t StagedBytes(const QuantProblem& problem, const GemmArgs& sizes,
                   bool routed);

// A part of C. Its columns start at a panel.
struct Box {
  IndexRange matrices;
  IndexRange rows;
  IndexRange columns;
};

class GemmCall {
 public:
  // Throws Error for what is wrong with the arguments.
  GemmCall(const GemmEngine& engine, const IntegerGemmArgs& args,
           const Route* route = nullptr);

  const IntegerGemmArgs& args() const { return args_; }  // with the defaults
  bool empty() const {
    return args_.m == 0 || args_.n == 0 || args_.batch == 0;
  }
  // Its own weights, as those of an expert that has all the rows.
  Expert weights() const {
    return {args_.m, args_.packed, args_.bias, args_.gate, args_.gate_bias};
  }

  bool stages() const { return quant_.integer || route_ != nullptr; }
  size_t staged_bytes() const {
    return StagedBytes(quant_, args_, route_ != nullptr);
  }
  bool QuantizesLike(const GemmCall& other) const {
    return engine_->desc().compute == other.engine_->desc().compute &&
           engine_->layout() == other.engine_->layout() &&
           quant_.method == other.quant_.method;
  }
  // Counted through the batch.
  int64_t rows_of_a() const { return args_.batch * args_.m / repeats(); }
  void Stage(IndexRange rows) const;

  // For a C that is not empty.
  GemmPlan Plan() const;
  void Multiply(const Box& box, const Expert& weights,
                std::byte* scratch) const;

  // The caller sets these.
  BlockEpilogue epilogue = {};
  std::byte* staged = nullptr;  // room for staged_bytes()

 private:
  int64_t repeats() const { return route_ != nullptr ? route_->repeats() : 1; }
  GemmProblem ProblemOf(const Expert& weights) const;
  SourceRow RowOfA(int64_t index) const;

  const GemmEngine* engine_;
  IntegerGemmArgs args_;
  const Route* route_;
  const BlockKernels* kernels_;
  QuantProblem quant_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_CALL_H_
