// A stage of matrix products, each with a fused kernel as its epilogue.
#ifndef JITKERN_GRAPH_RUN_PRODUCTS_H_
#define JITKERN_GRAPH_RUN_PRODUCTS_H_

#include <memory>
#include <optional>
#include <vector>

#include "graph/run/kernel.h"
#include "graph/run/stage.h"
#include "ops/gemm/engine.h"

namespace jitkern::graph {

// Runs `kernel` on each block of a product of `rows` rows, of which `first_row`
// is the first among all that the kernel covers.
class KernelEpilogue {
 public:
  KernelEpilogue(const Kernel* kernel, const Frame& frame, int64_t first_row,
                 int64_t rows)
      : kernel_(kernel), frame_(frame), first_row_(first_row), rows_(rows) {}

  BlockEpilogue get() const;
  // An epilogue that needs scratch has it for one thread.
  const Executor& Allowed(const Executor& executor) const;

 private:
  const Kernel* kernel_;  // may be null
  const Frame& frame_;
  int64_t first_row_;
  int64_t rows_;
  Executor one_thread_;
};

// At the start of the stage's scratch.
inline size_t EpilogueBytes(const Kernel* kernel, const Frame& frame) {
  return kernel != nullptr ? kernel->ScratchBytes(frame, {1, 0}) : 0;
}

struct Product {
  internal::GemmEngine engine;
  Placed b = {};  // [..., k, n]; without a location if it is packed
  std::optional<PackedWeights> packed = std::nullopt;
  std::optional<Placed> bias = std::nullopt;
  std::optional<Placed> zero_points = std::nullopt;  // of A, if it is integers
  Placed c = {};
  std::unique_ptr<const Kernel> epilogue = nullptr;
};

// Several products of one A take it a block of rows at a time, so that it is
// read from memory once, and quantized once.
struct ProductStage final : Stage {
  void Run(const Frame& frame, const Executor& executor) const override;
  size_t ScratchBytes(const Frame& frame,
                      const ScratchRequest& request) const override;
  std::string Heading() const override;
  std::vector<const Kernel*> Kernels() const override;

  Placed a;  // [..., m, k], with the leading axes of each b
  std::vector<Product> products;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_PRODUCTS_H_
