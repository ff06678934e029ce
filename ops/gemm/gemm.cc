#include "jitkern/gemm.h"

#include <algorithm>

#include "jit/base/error.h"
#include "ops/gemm/checks.h"
#include "ops/gemm/engine.h"
#include "ops/gemm/pack.h"

namespace jitkern {

using internal::CheckedSource;
using internal::GemmEngine;

int64_t PackedWeights::n() const { return panels_ ? panels_->n : 0; }

int64_t PackedWeights::k() const { return panels_ ? panels_->k : 0; }

DType PackedWeights::dtype() const {
  return panels_ ? panels_->layout.type : DType::kF32;
}

WeightFormat PackedWeights::format() const {
  return panels_ ? panels_->layout.format : WeightFormat::kPlain;
}

size_t PackedWeights::bytes() const { return panels_ ? panels_->bytes() : 0; }

void PackedWeights::ReadRow(int64_t row, float* to) const {
  CheckRange("PackedWeights::ReadRow", "row", row, 0, n() - 1);
  if (k() == 0) return;
  CheckNotNull("PackedWeights::ReadRow", "to", to);
  ReadColumn(*panels_, row, to);
}

void PackedWeights::ReadBlocks(void* to, size_t bytes) const {
  internal::CheckBlocks("PackedWeights::ReadBlocks",
                        {.n = n(), .k = k(), .format = format()}, to, bytes);
  internal::ReadBlocks(*panels_, to);
}

Gemm::Gemm(const GemmDesc& desc)
    : engine_(std::make_shared<GemmEngine>(internal::CheckedDesc(desc))) {}

const GemmDesc& Gemm::desc() const { return engine_->desc(); }

size_t Gemm::packed_bytes() const {
  internal::CheckFixedSizes("Gemm::packed_bytes", desc());
  return internal::Panels(engine_->layout(), desc().n, desc().k).bytes();
}

PackedWeights Gemm::Pack(const float* b, int64_t ldb, const Executor& executor,
                         const PackedMemory& memory) const {
  return PackMatrix(CheckedSource(desc(), b, ldb), engine_->layout(), executor,
                    memory)
      .Share();
}

PackedWeights Gemm::Pack(const ConstTensor& b, const Executor& executor,
                         const PackedMemory& memory) const {
  return PackMatrix(CheckedSource(desc(), b, nullptr), engine_->layout(),
                    executor, memory)
      .Share();
}

PackedWeights Gemm::Pack(const ConstTensor& b, const ConstTensor& scales,
                         const Executor& executor,
                         const PackedMemory& memory) const {
  return PackMatrix(CheckedSource(desc(), b, &scales), engine_->layout(),
                    executor, memory)
      .Share();
}

PackedWeights Gemm::Pack(const ConstTensor& b, const float* scales,
                         const Executor& executor,
                         const PackedMemory& memory) const {
  if (scales == nullptr) return Pack(b, executor, memory);
  // A b of another rank is refused before the scales are looked at.
  const int64_t n = b.shape()[desc().transpose_b ? 0 : 1];
  return Pack(b, ConstTensor(scales, DType::kF32, {n}), executor, memory);
}

PackedWeights Gemm::PackBlocks(const void* data, size_t bytes,
                               const Executor& executor,
                               const PackedMemory& memory) const {
  internal::CheckBlocks("Gemm::PackBlocks", desc(), data, bytes);
  return internal::PackBlocks(desc(), data, executor, memory).Share();
}

PackedWeights Gemm::PackGroups(const ConstTensor& codes,
                               const ConstTensor& scales,
                               const ConstTensor& zero_points,
                               const Executor& executor,
                               const PackedMemory& memory) const {
  internal::CheckGroups(desc(), codes, scales, zero_points);
  return internal::PackGroups(desc(), codes, scales, zero_points, executor,
                              memory)
      .Share();
}

size_t Gemm::workspace_size(const GemmArgs& args,
                            const Executor& executor) const {
  return engine_->Needs(args).Bytes(executor.threads());
}

void Gemm::Run(const GemmArgs& args, const Executor& executor) const {
  engine_->Run({args}, executor);
}

void Gemm::RunExperts(const GemmArgs& args, Span<Expert> experts,
                      const Executor& executor) const {
  CheckExperts(desc(), engine_->layout(), args, experts);
  const auto first = std::ranges::find_if(
      experts, [](const Expert& expert) { return expert.rows > 0; });
  if (first == experts.end()) return;
  engine_->Run({internal::WithWeightsOf(*first, args)}, executor, experts);
}

void Gemm::RunRouted(const GemmArgs& args, Span<Expert> experts,
                     const Routing& routing, const Executor& executor) const {
  const internal::Route route(desc(), args.m, experts, routing);
  CheckExperts(desc(), engine_->layout(), args, route.experts());
  if (args.m == 0) return;
  engine_->Run({internal::WithWeightsOf(route.first(), args)}, executor,
               route.experts(), &route);
}

size_t Gemm::routed_workspace_size(const GemmArgs& args) const {
  return engine_->Needs(args, /*routed=*/true).Bytes(1);
}

IntegerGemm::IntegerGemm(const GemmDesc& desc)
    : engine_(
          std::make_shared<GemmEngine>(internal::CheckedIntegerDesc(desc))) {}

const GemmDesc& IntegerGemm::desc() const { return engine_->desc(); }

PackedWeights IntegerGemm::Pack(const ConstTensor& b,
                                const ConstTensor& zero_points,
                                const ConstTensor& scales,
                                const Executor& executor) const {
  return PackMatrix(internal::CheckedIntegers(desc(), b, zero_points, scales),
                    engine_->layout(), executor)
      .Share();
}

size_t IntegerGemm::workspace_size(const GemmArgs& args,
                                   const Executor& executor) const {
  return engine_->Needs(args).Bytes(executor.threads());
}

void IntegerGemm::Run(const IntegerGemmArgs& args,
                      const Executor& executor) const {
  engine_->Run(args, executor);
}

}  // namespace jitkern
