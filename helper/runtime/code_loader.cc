#include "helper/runtime/code_loader.h"

#include <atomic>
#include <chrono>
#include <cstdio>

#include "gen/x86/code_memory.h"
#include "helper/runtime/diagnostics.h"
#include "helper/runtime/runtime.h"
#include "helper/runtime/tier.h"

namespace jitkern {
namespace {

using Clock = std::chrono::steady_clock;

struct Fallback {
  const char* cause;
  std::atomic<int64_t> count = 0;
};

constinit Fallback scalar_isa{"scalar instruction set"};
constinit Fallback code_budget{"code budget spent"};
constinit Fallback memory_refused{"executable memory refused"};
constinit std::atomic<int64_t> kernels_generated = 0;
constinit std::atomic<int64_t> code_bytes = 0;
constinit gen::CodeArena arena;

std::nullptr_t FallBack(Fallback& fallback, const std::string& name) {
  ++fallback.count;
  if (GetRuntime().options.verbose) {
    std::fprintf(stderr, "jitkern: %s: %s (%s)\n", name.c_str(),
                 PrecompiledTier().name, fallback.cause);
  }
  return nullptr;
}

// `place` makes code executable, and returns its entry point or null.
template <class Place>
const void* Load(const std::string& name, Claimant claimant,
                 const CodeGenerator& generate, Place place) {
  const Runtime& runtime = GetRuntime();
  if (!HasVectorTiers(runtime.target)) return FallBack(scalar_isa, name);
  int64_t budget = runtime.options.code_budget_mib << 20;
  if (claimant == Claimant::kLookup) budget -= budget / 4;
  if (code_bytes >= budget) return FallBack(code_budget, name);

  const Clock::time_point start = Clock::now();
  const gen::MachineCode code = generate(runtime.target);
  const auto bytes = static_cast<int64_t>(gen::Footprint(code));
  const bool fits = (code_bytes += bytes) <= budget;
  const void* entry = fits ? place(code, bytes) : nullptr;
  if (entry == nullptr) {
    code_bytes -= bytes;
    return FallBack(fits ? memory_refused : code_budget, name);
  }
  ++kernels_generated;
  if (runtime.options.verbose) {
    const std::chrono::duration<double, std::micro> time = Clock::now() - start;
    std::fprintf(stderr, "jitkern: %s: JitCode for %s, %zu bytes, %.0f us\n",
                 name.c_str(), to_string(runtime.target.isa), code.bytes.size(),
                 time.count());
  }
  RecordCode(runtime.options, name, code, entry);
  return entry;
}

}  // namespace

const void* LoadForever(const std::string& name, Claimant claimant,
                        const CodeGenerator& generate) {
  return Load(
      name, claimant, generate,
      [](const gen::MachineCode& code, int64_t) { return arena.Load(code); });
}

std::shared_ptr<const void> LoadOwned(const std::string& name,
                                      const CodeGenerator& generate) {
  std::shared_ptr<const void> owner;
  Load(name, Claimant::kObject, generate,
       [&owner](const gen::MachineCode& code, int64_t bytes) {
         if (const std::shared_ptr<const void> loaded =
                 gen::LoadSeparately(code)) {
           owner.reset(loaded.get(),
                       [loaded, bytes](const void*) { code_bytes -= bytes; });
         }
         return owner.get();
       });
  return owner;
}

void CountRefusedMemory() { ++memory_refused.count; }

Statistics Stats() {
  return {kernels_generated,
          code_bytes,
          {scalar_isa.count, code_budget.count, memory_refused.count}};
}

}  // namespace jitkern
