// The ways into the plugin. These three are all that it exports.
#include <cstring>
#include <map>
#include <mutex>
#include <string>

#include "host.h"
#include "layouts.h"
#include "log.h"
#include "plugin.h"

namespace jitkern::ggml {
namespace {

struct Attempts {
  std::mutex mutex;
  std::map<ggml_backend_reg_t, bool> is_attached;
  std::string refusal = "no ggml has loaded it";
};

Attempts& AllAttempts() {
  static auto* const attempts = new Attempts();
  return *attempts;
}

// Hosts come here again and again, and are told of a refusal once.
bool TryToAttach(ggml_backend_reg_t cpu) {
  Attempts& attempts = AllAttempts();
  const std::lock_guard lock(attempts.mutex);
  const auto [entry, is_new] = attempts.is_attached.try_emplace(cpu, false);
  if (!is_new) return entry->second;
  try {
    if (cpu == nullptr) throw Refusal("ggml's CPU backend has not been loaded");
    Attach(cpu);
    attempts.refusal.clear();
    entry->second = true;
  } catch (const std::exception& error) {
    attempts.refusal = error.what();
    Log("the plugin is off: " + attempts.refusal);
  }
  return entry->second;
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
// whisper.cpp call before they place a model's weights or compute a graph.
void* ggml_backend_reg_get_proc_address(ggml_backend_reg_t reg,
                                        const char* name) {
  if (jitkern::ggml::IsEmptyRegistry(reg)) return nullptr;
  const void* caller = __builtin_return_address(0);
  auto original = JITKERN_OF_HOST(ggml_backend_reg_get_proc_address, reg);
  if (original == nullptr)
    original = JITKERN_OF_HOST(ggml_backend_reg_get_proc_address, caller);
  if (original == nullptr) return nullptr;
  const auto name_of =
      JITKERN_OF_HOST(ggml_backend_reg_name, reinterpret_cast<void*>(original));
  if (name_of != nullptr && std::strcmp(name_of(reg), "CPU") == 0)
    jitkern::ggml::TryToAttach(reg);
  return original(reg, name);
}

// Why the plugin is off, or null if it is on.
const char* jitkern_ggml_refusal() {
  const std::string& refusal = jitkern::ggml::AllAttempts().refusal;
  return refusal.empty() ? nullptr : refusal.c_str();
}

}  // extern "C"
#pragma GCC visibility pop
