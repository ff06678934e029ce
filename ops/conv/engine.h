// What a Conv is made of. A graph uses it directly, to bring its own epilogue.
#ifndef JITKERN_OPS_CONV_ENGINE_H_
#define JITKERN_OPS_CONV_ENGINE_H_

#include <memory>
#include <optional>
#include <vector>

#include "jitkern/conv.h"
#include "ops/conv/algorithm.h"
#include "ops/epilogue.h"

namespace jitkern::internal {

class ConvEngine {
 public:
  explicit ConvEngine(const ConvDesc& desc);

  const ConvDesc& desc() const { return desc_; }
  ConvWeights Pack(const ConvSource& source, const Executor& executor,
                   const ConvUse& use = {}) const;
  // For any image.
  WorkspaceNeeds Needs(size_t epilogue_bytes = 0) const {
    return {.task_bytes = epilogue_bytes + task_floats_ * sizeof(float)};
  }

  // Checks the arguments, which must outlive the result. Nothing for an empty
  // batch.
  std::optional<ConvCall> Prepare(const ConvArgs& args,
                                  const BlockEpilogue& epilogue) const;
  const ConvAlgorithm& AlgorithmFor(const ConvCall& call) const;

  void Run(const ConvArgs& args, const Executor& executor) const;
  // The epilogue's matrix is y: its rows are the pixels of the whole batch if
  // that is NHWC, and else the rows of all its planes.
  void Run(const ConvArgs& args, const Executor& executor,
           const BlockEpilogue& epilogue) const;

 private:
  const ConvDesc desc_;
  const std::optional<Bounds> bounds_;  // if they are the activation
  const Epilogue epilogue_;
  // A call takes the first that suits it.
  std::vector<std::unique_ptr<const ConvAlgorithm>> algorithms_;
  size_t task_floats_ = 0;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_ENGINE_H_
