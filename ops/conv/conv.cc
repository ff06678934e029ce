#include "jitkern/conv.h"

#include "ops/conv/checks.h"
#include "ops/conv/engine.h"

namespace jitkern {

Conv::Conv(const ConvDesc& desc)
    : engine_(std::make_shared<internal::ConvEngine>(desc)) {}

const ConvDesc& Conv::desc() const { return engine_->desc(); }

ConvWeights Conv::Pack(const float* weights, const float* bias,
                       const BatchNorm* norm, const Executor& executor) const {
  return engine_->Pack({{weights}, {bias}, norm}, executor);
}

ImageSize Conv::output_size(ImageSize input) const {
  return internal::OutputSize(desc(), input);
}

size_t Conv::workspace_size(const Executor& executor) const {
  return engine_->Needs().Bytes(executor.threads());
}

void Conv::Run(const ConvArgs& args, const Executor& executor) const {
  engine_->Run(args, executor);
}

}  // namespace jitkern
