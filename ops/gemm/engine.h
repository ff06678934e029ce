// What a Gemm or an IntegerGemm is made of. A graph uses it directly, to bring
// its own epilogue.
#ifndef JITKERN_OPS_GEMM_ENGINE_H_
#define JITKERN_OPS_GEMM_ENGINE_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "jit/target/target.h"
#include "jitkern/executor.h"
#include "jitkern/gemm.h"
#include "ops/gemm/block_kernels.h"
#include "ops/gemm/epilogue.h"
#include "ops/gemm/panels.h"

namespace jitkern::internal {

class GemmEngine {
 public:
  // These take a checked description. Tests block for smaller caches than the
  // CPU's, so that they need only small sizes.
  explicit GemmEngine(const GemmDesc& desc);
  GemmEngine(const GemmDesc& desc, const Caches& caches);

  const GemmDesc& desc() const { return desc_; }
  const Storage& storage() const { return storage_; }

  static PackedWeights Share(Panels panels);
  static const Panels* PanelsOf(const PackedWeights& weights) {
    return weights.panels_.get();
  }

  // The kernels that multiply these weights, which may be null.
  const BlockKernels& KernelsFor(const PackedWeights* weights) const;

  size_t WorkspaceSize(const GemmArgs& args) const;

  void Run(const GemmArgs& args, const Executor& executor) const;
  void Run(const IntegerGemmArgs& args, const Executor& executor) const;

  // What a graph brings in place of the description's epilogue.
  struct Extras {
    BlockEpilogue epilogue;
    // Whether the last call left this A in the workspace, for the same layout
    // and dot method.
    bool is_quantized = false;
  };
  void Run(const GemmArgs& args, const Executor& executor,
           const Extras& extras) const;
  void Run(const IntegerGemmArgs& args, const Executor& executor,
           const Extras& extras) const;

 private:
  class Job;

  // For quantized weights.
  QuantProblem QuantProblemOf(int64_t k, const BlockKernels& kernels) const;
  // `integers` is null unless the caller has quantized A.
  void RunChecked(const GemmArgs& args, const IntegerGemmArgs* integers,
                  const Executor& executor) const;

  GemmDesc desc_;
  Storage storage_;
  Target target_;
  BlockKernels kernels_;
  std::optional<BlockKernels> narrow_kernels_;  // where those are faster
  Epilogue epilogue_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_GEMM_ENGINE_H_
