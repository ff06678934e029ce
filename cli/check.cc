// The check command: each implementation against the reference.
#include <iostream>
#include <span>

#include "cli/commands.h"
#include "cli/table.h"
#include "jit/base/error.h"

namespace jitkern::cli {
namespace {

using catalog::AttributeSpec;

// Around the vector widths and their unrollings.
constexpr int64_t kWidths[] = {1, 3, 4, 8, 15, 16, 17, 33, 67, 130};
constexpr int64_t kCount = 3;

// A valid value other than the default.
double OtherValue(const AttributeSpec& attribute) {
  switch (attribute.kind) {
    case AttributeSpec::kCount:
      return kCount;
    case AttributeSpec::kFlag:
      return 1 - attribute.default_value;
    case AttributeSpec::kActivation:
      return attribute.default_value == int{kVTanh} ? kVRelu : kVTanh;
    case AttributeSpec::kPool:
      return kAvg;
    default:
      return 0.25;
  }
}

// The sample, then small shapes: as they are, and with every attribute changed
// and every optional operand left out.
std::vector<Request> CasesOf(const catalog::Entry& entry, DType dtype) {
  const Request plain{KernelName(entry.type), entry.sample, dtype};
  Request changed = plain;
  for (const AttributeSpec& attribute : entry.attributes) {
    changed.attributes.emplace_back(attribute.name, OtherValue(attribute));
  }
  for (const catalog::Operand& operand : entry.signature.operands) {
    if (!operand.optional) continue;
    changed.without.emplace_back(entry.signature[operand.name]);
  }
  std::vector<Request> cases = {plain};
  std::vector<Size> sizes = ParseSizes(entry.sample);
  for (const int64_t width : kWidths) {
    for (Size& size : sizes) size.value = 1 + (size.value + width) % 9;
    sizes.back().value = width;
    cases.emplace_back(plain).shape = ToString(sizes);
    sizes.back().value = width * kCount;  // a count may have to divide it
    cases.emplace_back(changed).shape = ToString(sizes);
  }
  return cases;
}

std::string AsCommand(const Request& request) {
  std::string command =
      Concat("jitkern bench ", request.kernel, " ", request.shape, " --dtype ",
             to_string(request.dtype));
  for (const Attribute& attribute : request.attributes) {
    command += Concat(" -a ", attribute.name, Format("=%g", attribute.real()));
  }
  for (const std::string& name : request.without)
    command += " --without " + name;
  return command;
}

// Prints one line for the kernel, and one for each failure.
bool CheckKernel(const catalog::Entry& entry, const std::string& progress) {
  int runs = 0;
  std::string failures;
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    for (const Request& request : CasesOf(entry, dtype)) {
      Workload workload(request);
      for (const auto& [name, function] : workload.Implementations()) {
        const double error = workload.ErrorOf(function);
        runs += name != "Refer" ? 1 : 0;
        if (error <= workload.tolerance()) continue;
        failures += Concat("  ", name, " is off by ", Format("%.1e", error),
                           ": ", AsCommand(request), "\n");
      }
    }
  }
  std::cout << progress << KernelName(entry.type) << ": "
            << (failures.empty() ? "ok" : "FAILED") << ", " << runs
            << " comparisons\n"
            << failures << std::flush;
  return failures.empty();
}

}  // namespace

void Check(const std::string& kernel) {
  std::span<const catalog::Entry> entries = catalog::kEntries;
  if (!kernel.empty()) entries = {catalog::Find(kernel).built_in, 1};
  if (ActiveIsa() == Isa::kScalar) {
    std::cout << "Only the reference runs without AVX2: nothing to compare.\n";
    return;
  }
  int failed = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    const std::string progress = Concat("[", i + 1, "/", entries.size(), "] ");
    failed += CheckKernel(entries[i], progress) ? 0 : 1;
  }
  if (failed > 0) Fail({"kernels that differ from the reference: ", failed});
  std::cout << "All agree with the reference on " << to_string(ActiveIsa())
            << "; " << Stats().kernels_generated
            << " kernels were generated.\n";
}

}  // namespace jitkern::cli
