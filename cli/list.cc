// The commands that describe: info and list.
#include <iostream>

#include "cli/commands.h"
#include "cli/table.h"
#include "helper/runtime/runtime.h"
#include "jit/base/error.h"
#include "jitkern/c_api.h"

namespace jitkern::cli {
namespace {

std::string Operands(const std::vector<OperandInfo>& operands) {
  std::string list;
  for (const OperandInfo& operand : operands) {
    AddToList(list, Concat(operand.name, operand.optional ? "?" : "",
                           operand.dtype ? ":" : "",
                           operand.dtype ? to_string(*operand.dtype) : "",
                           operand.shape));
  }
  return list;
}

std::string Attributes(const KernelInfo& kernel) {
  std::string list;
  for (const Attribute& attribute : kernel.attributes) {
    AddToList(list, to_string(attribute));
  }
  return list;
}

std::string AsCode(const std::string& text) {
  return text.empty() ? "" : Concat("`", text, "`");
}

}  // namespace

void Info() {
  const Runtime& runtime = GetRuntime();
  std::string isa = to_string(runtime.target.isa);
  if (runtime.target.isa != runtime.cpu.target.isa) {
    isa += Concat(" (capped; the CPU has ", to_string(runtime.cpu.target.isa),
                  ")");
  }
  std::string features;
  for (const FeatureName& feature : kFeatureNames) {
    if (runtime.target.features.*feature.present)
      AddToList(features, feature.name);
  }
  const Caches& caches = runtime.target.caches;
  PrintTable(
      {{"jitkern", jk_version()},
       {"CPU", runtime.cpu.name},
       {"ISA", isa},
       {"Features", features.empty() ? "none" : features},
       {"Tuning", runtime.target.tuning.name},
       {"Caches", Concat("L1d ", caches.l1 >> 10, " KiB, L2 ", caches.l2 >> 10,
                         " KiB, L3 ", caches.l3 >> 10, " KiB")},
       {"Code budget", Concat(runtime.options.code_budget_mib, " MiB")}},
      "ll");
}

void List() {
  std::vector<Row> rows = {{"Id", "Kernel", "Computes"}};
  for (const KernelInfo& kernel : Catalog()) {
    rows.push_back({Concat(int{kernel.type}), kernel.name, kernel.summary});
  }
  PrintTable(rows, "rll");
  std::cout
      << "\n`jitkern list NAME` shows a kernel's operands and attributes.\n";
}

void ListAsMarkdown() {
  std::cout
      << "# The catalog\n\n"
         "Each kernel as `Call` and `jk_call` take it; [calls.md](calls.md) "
         "explains the shapes.\n"
         "This page is the output of `jitkern list --markdown`.\n\n"
         "| Id | Kernel | Inputs | Outputs | Attributes | Computes |\n"
         "|--:|---|---|---|---|---|\n";
  for (const KernelInfo& kernel : Catalog()) {
    std::cout << Concat("| ", int{kernel.type}, " | ", kernel.name, " | ",
                        AsCode(Operands(kernel.inputs)), " | ",
                        AsCode(Operands(kernel.outputs)), " | ",
                        AsCode(Attributes(kernel)), " | ", kernel.summary,
                        " |\n");
  }
}

void Describe(const std::string& name) {
  const KernelInfo kernel = FindKernel(name);
  std::string dtypes;
  for (const DType dtype : kernel.dtypes) AddToList(dtypes, to_string(dtype));
  std::string implementations;
  for (const auto& each : kernel.implementations)
    AddToList(implementations, each);
  PrintTable(
      {{"Kernel", Concat(kernel.name, " (id ", int{kernel.type}, ", version ",
                         kernel.version, ")")},
       {"Computes", kernel.summary},
       {"Inputs", Operands(kernel.inputs)},
       {"Outputs", Operands(kernel.outputs)},
       {"Attributes", kernel.attributes.empty() ? "none" : Attributes(kernel)},
       {"Dtypes", dtypes},
       {"Implementations", implementations},
       {"Default shape", catalog::Find(name).built_in->sample}},
      "ll");
}

}  // namespace jitkern::cli
