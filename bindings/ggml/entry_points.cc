// The ways into the plugin. These three are all that it exports.
#include <cstring>
#include <mutex>
#include <set>
#include <string>

#include "host.h"
#include "layouts.h"
#include "log.h"
#include "plugin.h"

namespace jitkern::ggml {
namespace {

struct Attempts {
  std::mutex mutex;
  std::set<ggml_backend_reg_t> refused;
  std::string refusal = "no ggml has loaded it";
};

Attempts& AllAttempts() {
  static auto* const attempts = new Attempts();
  return *attempts;
}

// Hosts come here for every model, and are told of a refusal once.
bool TryToAttach(ggml_backend_reg_t cpu) {
  Attempts& attempts = AllAttempts();
  const std::lock_guard lock(attempts.mutex);
  if (attempts.refused.contains(cpu)) return false;
  try {
    if (cpu == nullptr) throw Refusal("ggml's CPU backend has not been loaded");
    Attach(cpu);
    attempts.refusal.clear();
    return true;
  } catch (const std::exception& error) {
    attempts.refused.insert(cpu);
    attempts.refusal = error.what();
    Log("the plugin is off: " + attempts.refusal);
    return false;
  }
}

#define JITKERN_OF_HOST(name, inside) \
  reinterpret_cast<decltype(&(name))>(jitkern::ggml::FindSymbol(#name, inside))

}  // namespace
}  // namespace jitkern::ggml

#pragma GCC visibility push(default)
extern "C" {

// For GGML_BACKEND_PATH and ggml_backend_load. The host wants a backend back.
ggml_backend_reg_t ggml_backend_init() {
  const auto by_name =
      JITKERN_OF_HOST(ggml_backend_reg_by_name, __builtin_return_address(0));
  ggml_backend_reg_t cpu = by_name != nullptr ? by_name("CPU") : nullptr;
  return jitkern::ggml::TryToAttach(cpu) ? jitkern::ggml::EmptyRegistry(cpu)
                                         : nullptr;
}

// For LD_PRELOAD. This stands in for ggml's own function, which llama.cpp and
// whisper.cpp call just before they place a model's weights.
void* ggml_backend_reg_get_proc_address(ggml_backend_reg_t reg,
                                        const char* name) {
  if (jitkern::ggml::IsEmptyRegistry(reg)) return nullptr;
  const void* caller = __builtin_return_address(0);
  auto original = JITKERN_OF_HOST(ggml_backend_reg_get_proc_address, reg);
  if (original == nullptr)
    original = JITKERN_OF_HOST(ggml_backend_reg_get_proc_address, caller);
  void* function = original != nullptr ? original(reg, name) : nullptr;
  if (function == nullptr ||
      std::strcmp(name, jitkern::ggml::kExtraTypesFunction) != 0)
    return function;
  const auto name_of =
      JITKERN_OF_HOST(ggml_backend_reg_name, reinterpret_cast<void*>(original));
  if (name_of != nullptr && std::strcmp(name_of(reg), "CPU") == 0)
    jitkern::ggml::TryToAttach(reg);
  return function;
}

// Why the plugin is off, or null if it is on.
const char* jitkern_ggml_refusal() {
  const std::string& refusal = jitkern::ggml::AllAttempts().refusal;
  return refusal.empty() ? nullptr : refusal.c_str();
}

}  // extern "C"
#pragma GCC visibility pop
