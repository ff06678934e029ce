// The catalog as users read it.
#include <memory>

#include "helper/catalog/attributes.h"
#include "helper/catalog/registry.h"
#include "helper/runtime/tier.h"
#include "jit/base/text.h"

namespace jitkern {
namespace {

std::string Join(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) AddToList(list, name);
  return list;
}

KernelDeclaration Declare(const catalog::Kernel& kernel) {
  KernelDeclaration info;
  info.name = kernel.name();
  info.type = kernel.type;
  info.version = kernel.version();
  info.built_in = kernel.built_in != nullptr;
  if (const Operator* op = kernel.user) {
    info.summary = op->summary;
    info.dtypes = op->dtypes;
    for (const std::string& name : op->inputs) {
      info.inputs.emplace_back().name = name;
    }
    for (const std::string& name : op->outputs) {
      info.outputs.emplace_back().name = name;
    }
    info.signature = Concat(Join(op->inputs), " -> ", Join(op->outputs));
    info.attributes = op->attributes;
    return info;
  }
  info.summary = kernel.built_in->summary;
  info.dtypes = {DType::kF32, DType::kF64};
  const catalog::Signature& signature = kernel.built_in->signature;
  info.signature = signature.text;
  for (int i = 0; i < signature.count; ++i) {
    const catalog::Operand& operand = signature.operands[i];
    OperandInfo& added =
        (i < signature.inputs ? info.inputs : info.outputs).emplace_back();
    added.name = signature[operand.name];
    added.shape = signature[operand.shape];
    added.dtype = operand.dtype;
    added.optional = operand.optional;
  }
  for (const catalog::AttributeSpec& attribute : kernel.built_in->attributes) {
    info.attributes.push_back(DefaultOf(attribute));
  }
  return info;
}

KernelInfo InfoOf(const catalog::Kernel& kernel) {
  KernelInfo info = kernel.declaration();
  const std::vector<std::string> tiers = TierNames(GetRuntime());
  info.implementations =
      info.built_in ? tiers : std::vector<std::string>{"User"};
  return info;
}

}  // namespace

// Takes no lock, which a fork could leave held. Of racing threads, one wins.
const KernelDeclaration& catalog::Kernel::declaration() const {
  const KernelDeclaration* cached = info->load();
  if (cached != nullptr) return *cached;
  auto made = std::make_unique<const KernelDeclaration>(Declare(*this));
  const bool won = info->compare_exchange_strong(cached, made.get());
  return won ? *made.release() : *cached;
}

std::vector<const KernelDeclaration*> KernelDeclarations() {
  std::vector<const KernelDeclaration*> all;
  for (const catalog::Kernel& kernel : catalog::AllKernels()) {
    all.push_back(&kernel.declaration());
  }
  return all;
}

const KernelDeclaration& FindDeclaration(std::string_view name, int version) {
  return catalog::Find(name, version).declaration();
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
