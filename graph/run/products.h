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
  KernelEpilogue() = default;
  KernelEpilogue(const Kernel* kernel, const Frame& frame, int64_t first_row,
                 int64_t rows)
      : kernel_(kernel), frame_(&frame), first_row_(first_row), rows_(rows) {}

  BlockEpilogue get() const;

 private:
  const Kernel* kernel_ = nullptr;  // there may be none
  const Frame* frame_ = nullptr;
  int64_t first_row_ = 0;
  int64_t rows_ = 0;
};

// For each task.
inline size_t EpilogueBytes(const Kernel* kernel, const Frame& frame) {
  return kernel != nullptr ? kernel->Needs(frame).task_bytes : 0;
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

// Several products of one A, which is read from memory once, and quantized
// once.
struct ProductStage final : Stage {
  void Run(const Frame& frame, const Executor& executor) const override;
  internal::WorkspaceNeeds Needs(const Frame& frame) const override;
  std::string Heading() const override;
  std::vector<const Kernel*> Kernels() const override;

  Placed a;  // [..., m, k], with the leading axes of each b
  std::vector<Product> products;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_PRODUCTS_H_
