#include "ops/epilogue.h"

#include <alloca.h>

#include <bit>

#include "gen/generate.h"
#include "gen/ir/builder.h"
#include "helper/runtime/code_loader.h"
#include "helper/runtime/tier.h"
#include "jit/base/error.h"
#include "jit/math/epilogue.h"

namespace jitkern::internal {
namespace {

// A function of a `const EpilogueArgs*`.
ir::Program Record(const EpilogueKind& kind) {
  gen::Builder b(GetRuntime().target.isa, Precision::kFloat);
  const auto field = [&b](auto member) {
    return b.Field(gen::kOnlyArgument<const EpilogueArgs*>, member);
  };
  const auto stream = [&](auto matrix, auto ld) {
    return ir::Stream{
        .base = field(matrix), .row_stride = field(ld), .column_stride = 1};
  };
  const auto load = [&](auto matrix, auto ld) {
    return b.Load(stream(matrix, ld));
  };
  b.Rows(field(&EpilogueArgs::rows)).Columns(field(&EpilogueArgs::columns));
  const ir::Stream c = stream(&EpilogueArgs::c, &EpilogueArgs::ldc);
  b.Store(c, math::Epilogue(kind, load));
  return b.program();
}

}  // namespace

Epilogue::Epilogue(const char* owner, const EpilogueKind& kind)
    : kind_(kind),
      has_work_(kind.beta != 0 || kind.activation.kind != Activation::kKernel ||
                kind.activation.kernel != kVIdentity ||
                kind.residual != Residual::kNone || kind.gated) {
  if (!has_work_) return;
  const std::string name =
      Concat(owner, "_", KernelName(kind.activation.kernel),
             kind.beta != 0 ? "_beta" : "",
             kind.residual != Residual::kNone ? "_residual" : "",
             kind.gated ? "_gated" : "");
  code_ = LoadOwned(name, [&kind](const Target& target) {
    return gen::Generate(Record(kind), target);
  });
  if (PrecompiledTier().epilogue == nullptr) interpreter_.emplace(Record(kind));
}

void Epilogue::Run(const EpilogueArgs& args) const {
  if (code_ != nullptr) return CallCode(code_.get(), &args);
  if (!interpreter_) return PrecompiledTier().epilogue(kind_, args);
  const int64_t arguments[] = {std::bit_cast<int64_t>(&args)};
  interpreter_->Run(arguments, 0, alloca(interpreter_->scratch_bytes()));
}

}  // namespace jitkern::internal
