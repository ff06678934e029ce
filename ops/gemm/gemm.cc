#include "jitkern/gemm.h"

#include "jit/base/error.h"
#include "ops/gemm/checks.h"
#include "ops/gemm/engine.h"
#include "ops/gemm/pack.h"
#include "ops/gemm/pack_checks.h"

namespace jitkern {
namespace {

using internal::CheckedSource;
using internal::GemmEngine;

PackedWeights PackSource(const GemmEngine& engine,
                         const internal::WeightSource& source,
                         const Executor& executor) {
  return GemmEngine::Share(PackMatrix(source, engine.storage(), executor));
}

}  // namespace

int64_t PackedWeights::n() const { return panels_ ? panels_->n : 0; }

int64_t PackedWeights::k() const { return panels_ ? panels_->k : 0; }

DType PackedWeights::dtype() const {
  return panels_ ? panels_->storage.type : DType::kF32;
}

WeightFormat PackedWeights::format() const {
  return panels_ ? panels_->storage.format : WeightFormat::kPlain;
}

size_t PackedWeights::bytes() const { return panels_ ? panels_->bytes() : 0; }

void PackedWeights::ReadRow(int64_t row, float* to) const {
  if (row < 0 || row >= n()) {
    Fail({"PackedWeights::ReadRow: row = ", row, " is outside the n = ", n(),
          " rows"});
  }
  if (k() == 0) return;
  if (to == nullptr) Fail({"PackedWeights::ReadRow: to is null"});
  ReadColumn(*panels_, row, to);
}

Gemm::Gemm(const GemmDesc& desc)
    : engine_(std::make_shared<GemmEngine>(internal::CheckedDesc(desc))) {}

const GemmDesc& Gemm::desc() const { return engine_->desc(); }

PackedWeights Gemm::Pack(const float* b, int64_t ldb) const {
  return Pack(b, ldb, Executor());
}

PackedWeights Gemm::Pack(const float* b, int64_t ldb,
                         const Executor& executor) const {
  return PackSource(*engine_, CheckedSource(desc(), b, ldb), executor);
}

PackedWeights Gemm::Pack(const ConstTensor& b) const {
  return Pack(b, Executor());
}

PackedWeights Gemm::Pack(const ConstTensor& b, const Executor& executor) const {
  return PackSource(*engine_, CheckedSource(desc(), b, nullptr), executor);
}

PackedWeights Gemm::Pack(const ConstTensor& b,
                         const ConstTensor& scales) const {
  return Pack(b, scales, Executor());
}

PackedWeights Gemm::Pack(const ConstTensor& b, const ConstTensor& scales,
                         const Executor& executor) const {
  return PackSource(*engine_, CheckedSource(desc(), b, &scales), executor);
}

PackedWeights Gemm::Pack(const ConstTensor& b, const float* scales) const {
  if (scales == nullptr) return Pack(b);
  // A b of another rank is refused before the scales are looked at.
  return Pack(b,
              {scales, DType::kF32, {b.shape()[desc().transpose_b ? 0 : 1]}});
}

PackedWeights Gemm::PackBlocks(const void* data, size_t bytes,
                               const Executor& executor) const {
  internal::CheckBlocks(desc(), data, bytes);
  return GemmEngine::Share(internal::PackBlocks(desc(), data, executor));
}

PackedWeights Gemm::PackGroups(const ConstTensor& codes,
                               const ConstTensor& scales,
                               const ConstTensor& zero_points,
                               const Executor& executor) const {
  internal::CheckGroups(desc(), codes, scales, zero_points);
  return GemmEngine::Share(
      internal::PackGroups(desc(), codes, scales, zero_points, executor));
}

size_t Gemm::workspace_size(const GemmArgs& args,
                            const Executor& /*executor*/) const {
  return engine_->WorkspaceSize(args);
}

void Gemm::Run(const GemmArgs& args) const { engine_->Run(args, Executor()); }

void Gemm::Run(const GemmArgs& args, const Executor& executor) const {
  engine_->Run(args, executor);
}

IntegerGemm::IntegerGemm(const GemmDesc& desc)
    : engine_(
          std::make_shared<GemmEngine>(internal::CheckedIntegerDesc(desc))) {}

const GemmDesc& IntegerGemm::desc() const { return engine_->desc(); }

PackedWeights IntegerGemm::Pack(const ConstTensor& b,
                                const ConstTensor& zero_points,
                                const ConstTensor& scales,
                                const Executor& executor) const {
  return PackSource(*engine_,
                    internal::CheckedIntegers(desc(), b, zero_points, scales),
                    executor);
}

size_t IntegerGemm::workspace_size(const GemmArgs& args,
                                   const Executor& /*executor*/) const {
  return engine_->WorkspaceSize(args);
}

void IntegerGemm::Run(const IntegerGemmArgs& args,
                      const Executor& executor) const {
  engine_->Run(args, executor);
}

}  // namespace jitkern
