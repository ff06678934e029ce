// What an Attention runs, with the other formulas that graphs need.
#ifndef JITKERN_OPS_ATTENTION_ENGINE_H_
#define JITKERN_OPS_ATTENTION_ENGINE_H_

#include <optional>

#include "jit/attention/formula.h"
#include "jitkern/attention.h"
#include "ops/attention/kernels.h"
#include "ops/workspace.h"

namespace jitkern::internal {

class AttentionEngine {
 public:
  explicit AttentionEngine(const AttentionDesc& desc);

  const AttentionDesc& desc() const { return desc_; }
  // Reads only the sizes.
  WorkspaceNeeds Needs(const AttentionArgs& args) const;
  void Run(const AttentionArgs& given, const Executor& executor,
           const attention::Formula& formula = {}) const;

 private:
  AttentionDesc desc_;
  std::optional<AttentionKernels> kernels_;  // none on the reference tier
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_ATTENTION_ENGINE_H_
