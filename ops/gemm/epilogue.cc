#include "ops/gemm/epilogue.h"

#include "gen/gemm/block.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/runtime.h"
#include "helper/runtime/tier.h"
#include "jit/base/error.h"

namespace jitkern::internal {

Epilogue::Epilogue(const GemmDesc& desc)
    : kind_{desc.beta, desc.activation, desc.residual, desc.gated} {
  if (!has_work()) return;
  const std::string name = Concat(
      "Gemm_", KernelName(kind_.activation), kind_.beta != 0 ? "_beta" : "",
      kind_.residual ? "_residual" : "", kind_.gated ? "_gated" : "");
  code_ = LoadOwned(name, [this](const Target& target) {
    return gen::GenerateEpilogue(target, kind_);
  });
  activate_ = reinterpret_cast<decltype(activate_)>(
      Find(PrecompiledTier(GetRuntime().target).kernels, kind_.activation,
           Precision::kFloat));
}

bool Epilogue::has_work() const {
  return kind_.beta != 0 || kind_.activation != kVIdentity || kind_.residual ||
         kind_.gated;
}

void Epilogue::Run(const EpilogueArgs& args) const {
  if (code_ == nullptr) return RunPrecompiled(args);
  reinterpret_cast<void (*)(const EpilogueArgs*)>(
      const_cast<void*>(code_.get()))(&args);
}

void Epilogue::RunPrecompiled(const EpilogueArgs& args) const {
  const auto columns = static_cast<int>(args.columns);  // they fit in a cache
  const float beta = kind_.beta;
  for (int64_t row = 0; row < args.rows; ++row) {
    float* sums = args.sums + row * args.ld_sums;
    float* c = args.c + row * args.ldc;
    if (beta != 0) {
      for (int i = 0; i < columns; ++i) sums[i] += beta * c[i];
    }
    float* result = kind_.residual ? sums : c;
    if (kind_.gated) {
      float* gate = args.gate + row * args.ld_sums;
      activate_(gate, gate, columns);
      for (int i = 0; i < columns; ++i) result[i] = gate[i] * sums[i];
    } else {
      activate_(sums, result, columns);
    }
    if (!kind_.residual) continue;
    const float* residual = args.residual + row * args.ldr;
    for (int i = 0; i < columns; ++i) c[i] = sums[i] + residual[i];
  }
}

}  // namespace jitkern::internal
