#include "jitkern/gemm.h"

#include "helper/ops/gemm/checks.h"
#include "helper/ops/gemm/engine.h"

namespace jitkern {

using internal::CheckedSource;

int64_t PackedWeights::n() const { return panels_ ? panels_->n : 0; }

int64_t PackedWeights::k() const { return panels_ ? panels_->k : 0; }

DType PackedWeights::dtype() const {
  return panels_ ? panels_->type : DType::kF32;
}

size_t PackedWeights::bytes() const {
  return panels_ ? panels_->bytes + panels_->scales.size() * sizeof(float) : 0;
}

Gemm::Gemm(const GemmDesc& desc)
    : engine_(std::make_shared<internal::GemmEngine>(desc)) {}

const GemmDesc& Gemm::desc() const { return engine_->desc(); }

PackedWeights Gemm::Pack(const float* b, int64_t ldb) const {
  return engine_->Pack(CheckedSource(desc(), b, ldb));
}

PackedWeights Gemm::Pack(const ConstTensor& b) const {
  return engine_->Pack(CheckedSource(desc(), b, nullptr));
}

PackedWeights Gemm::Pack(const ConstTensor& b,
                         const ConstTensor& scales) const {
  return engine_->Pack(CheckedSource(desc(), b, &scales));
}

PackedWeights Gemm::Pack(const ConstTensor& b, const float* scales) const {
  if (scales == nullptr) return Pack(b);
  // A b of another rank is refused before the scales are looked at.
  return Pack(b,
              {scales, DType::kF32, {b.shape()[desc().transpose_b ? 0 : 1]}});
}

void Gemm::Run(const GemmArgs& args) const { engine_->Run(args, Executor()); }

void Gemm::Run(const GemmArgs& args, const Executor& executor) const {
  engine_->Run(args, executor);
}

}  // namespace jitkern
