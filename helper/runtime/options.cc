#include "helper/runtime/options.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string>
#include <string_view>

#include "jit/base/error.h"
#include "jit/base/text.h"

namespace jitkern {
namespace {

constexpr int64_t kMaxBudgetMib = int64_t{1} << 20;

// Empty if unset. A setuid program gets none, since a dump writes files.
std::string_view Variable(const char* name) {
  const char* value = secure_getenv(name);
  return Trim(value != nullptr ? value : "");
}

[[noreturn]] void FailIsa(const char* name, Piece value) {
  Fail({name, " = ", value, " is not one of scalar, avx2, avx512"});
}

[[noreturn]] void FailBudget(const char* name, Piece value) {
  Fail({name, " = ", value, " is not a whole number of MiB from 0 to ",
        kMaxBudgetMib});
}

bool IsBudget(int64_t mib) { return mib >= 0 && mib <= kMaxBudgetMib; }

void ReadIsa(const char* name, Isa& isa) {
  const std::string_view text = Variable(name);
  if (text.empty()) return;
  for (const Isa candidate : {Isa::kScalar, Isa::kAvx2, Isa::kAvx512}) {
    isa = candidate;
    if (Lowercase(text) == to_string(candidate)) return;
  }
  FailIsa(name, text);
}

void ReadBudget(const char* name, int64_t& mib) {
  const std::string_view text = Variable(name);
  if (text.empty()) return;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, mib);
  if (error != std::errc() || stop != end || !IsBudget(mib)) {
    FailBudget(name, text);
  }
}

bool ReadSwitch(const char* name) {
  const std::string text = Lowercase(Variable(name));
  if (text == "1" || text == "true" || text == "on") return true;
  if (text.empty() || text == "0" || text == "false" || text == "off") {
    return false;
  }
  Fail({name, " = ", Variable(name),
        " is not one of 0, 1, false, true, off, on"});
}

// The one of `rows` whose name is `text`, a value of `variable`.
template <class Row, size_t kCount>
const Row& Named(const Row (&rows)[kCount], const char* variable,
                 std::string_view text) {
  std::string names;
  for (const Row& row : rows) {
    if (Lowercase(text) == row.name) return row;
    AddToList(names, row.name);
  }
  Fail({variable, " = ", text, " is not one of ", names});
}

void ReadTuning(const char* name, Tuning& tuning) {
  const std::string_view text = Variable(name);
  if (!text.empty()) tuning = Named(kTunings, name, text);
}

void DisableFeatures(const char* name, Features& features) {
  std::string_view rest = Variable(name);
  while (!rest.empty()) {
    const size_t end = std::min(rest.find_first_of(", "), rest.size());
    if (end > 0) {
      features.*Named(kFeatureNames, name, rest.substr(0, end)).present = false;
    }
    rest = Trim(rest.substr(std::min(end + 1, rest.size())));
  }
}

}  // namespace

const char* to_string(Isa isa) {
  switch (isa) {
    case Isa::kScalar:
      return "scalar";
    case Isa::kAvx2:
      return "avx2";
    case Isa::kAvx512:
      return "avx512";
  }
  FailIsa("to_string: isa", static_cast<int>(isa));
}

Options OptionsFromEnvironment() {
  Options options;
  ReadIsa("JITKERN_MAX_ISA", options.max_isa);
  ReadBudget("JITKERN_CODE_BUDGET", options.code_budget_mib);
  options.verbose = ReadSwitch("JITKERN_VERBOSE");
  options.dump_folder = Variable("JITKERN_DUMP");
  options.perf_map = ReadSwitch("JITKERN_PERF_MAP");
  return options;
}

Target ChooseTarget(Target cpu, const Options& options) {
  cpu.isa = std::min(cpu.isa, options.max_isa);
  for (const FeatureName& feature : kFeatureNames) {
    if (cpu.isa < feature.needs) cpu.features.*feature.present = false;
  }
  DisableFeatures("JITKERN_DISABLE_FEATURES", cpu.features);
  ReadTuning("JITKERN_TUNING", cpu.tuning);
  return cpu;
}

void CheckOptions(const Options& options) {
  if (options.max_isa < Isa::kScalar || options.max_isa > Isa::kAvx512) {
    FailIsa("Configure: max_isa", static_cast<int>(options.max_isa));
  }
  if (!IsBudget(options.code_budget_mib)) {
    FailBudget("Configure: code_budget_mib", options.code_budget_mib);
  }
}

}  // namespace jitkern
