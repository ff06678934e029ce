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
// Of all rows; 0 unless the product is one of integers.
size_t QuantizedBytes(const QuantProblem& problem, const GemmArgs& sizes);

// A part of C. Its columns start at a panel.
struct Box {
  IndexRange matrices;
  IndexRange rows;
  IndexRange columns;
};

class GemmCall {
 public:
  // Throws Error for what is wrong with the arguments.
  GemmCall(const GemmEngine& engine, const IntegerGemmArgs& args);

  const IntegerGemmArgs& args() const { return args_; }  // with the defaults
  bool empty() const {
    return args_.m == 0 || args_.n == 0 || args_.batch == 0;
  }
  // Its own weights, as those of an expert that has all the rows.
  Expert weights() const {
    return {args_.m, args_.packed, args_.bias, args_.gate, args_.gate_bias};
  }

  bool quantizes() const { return quant_.integer; }
  size_t quantized_bytes() const { return QuantizedBytes(quant_, args_); }
  bool QuantizesLike(const GemmCall& other) const {
    return engine_->QuantizesLike(args_.packed, *other.engine_,
                                  other.args_.packed);
  }
  // The rows are counted through the batch.
  void Quantize(IndexRange rows) const;

  // For a C that is not empty.
  GemmPlan Plan() const;
  void Multiply(const Box& box, const Expert& weights,
                std::byte* scratch) const;

  // The caller sets these.
  BlockEpilogue epilogue = {};
  std::byte* quantized = nullptr;  // room for quantized_bytes()

 private:
  GemmProblem ProblemOf(const Expert& weights) const;
  SourceRow RowOfA(int64_t index) const;

  const GemmEngine* engine_;
  IntegerGemmArgs args_;
  const BlockKernels* kernels_;
  QuantProblem quant_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_CALL_H_
