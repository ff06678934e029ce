// The catalog as users read it.
#include "helper/catalog/info.h"

#include "helper/catalog/attributes.h"
#include "helper/runtime/runtime.h"

namespace jitkern {
namespace {

KernelInfo InfoOf(const catalog::Kernel& kernel) {
  KernelInfo info = catalog::Declaration(kernel);
  const Runtime& runtime = GetRuntime();
  if (info.built_in && runtime.target.isa != Isa::kScalar) {
    if (runtime.options.code_budget_mib > 0) {
      info.implementations.emplace_back("JitCode");
    }
    info.implementations.emplace_back("Intrinsic");
  }
  info.implementations.emplace_back(info.built_in ? "Refer" : "User");
  return info;
}

}  // namespace

KernelInfo catalog::Declaration(const Kernel& kernel) {
  KernelInfo info;
  info.name = kernel.name();
  info.type = kernel.type;
  info.version = kernel.version();
  info.built_in = kernel.built_in != nullptr;
  info.summary = kernel.summary();
  if (const Operator* op = kernel.user) {
    info.dtypes = op->dtypes;
    for (const auto& name : op->inputs) info.inputs.emplace_back().name = name;
    for (const auto& name : op->outputs)
      info.outputs.emplace_back().name = name;
    info.attributes = op->attributes;
    return info;
  }
  info.dtypes = {DType::kF32, DType::kF64};
  const Signature& signature = kernel.built_in->signature;
  for (int i = 0; i < signature.count; ++i) {
    const Operand& operand = signature.operands[i];
    OperandInfo& added =
        (i < signature.inputs ? info.inputs : info.outputs).emplace_back();
    added.name = signature[operand.name];
    added.shape = signature[operand.shape];
    added.dtype = operand.dtype;
    added.optional = operand.optional;
  }
  for (const Setting& setting : kernel.built_in->settings) {
    info.attributes.push_back(PresetOf(setting));
  }
  return info;
}

std::vector<KernelInfo> Catalog() {
  std::vector<KernelInfo> all;
  for (const catalog::Kernel& kernel : catalog::AllKernels()) {
    all.push_back(InfoOf(kernel));
  }
  return all;
}

KernelInfo FindKernel(std::string_view name, int version) {
  return InfoOf(catalog::Find(name, version));
}

KernelInfo FindKernel(KernelType type, int version) {
  return InfoOf(catalog::Find(type, version));
}

}  // namespace jitkern
