// The one way that code gets generated and made executable: within the budget,
// counted in Stats(), and reported as the options ask. A null result means
// that the caller must fall back to code that was compiled ahead of time.
#ifndef JITKERN_HELPER_RUNTIME_CODE_LOADER_H_
#define JITKERN_HELPER_RUNTIME_CODE_LOADER_H_

#include <functional>
#include <memory>
#include <string>

#include "gen/machine_code.h"
#include "jit/target/target.h"

namespace jitkern {

using CodeGenerator = std::function<gen::MachineCode(const Target&)>;

// Who asks for code. Lookups, whose number has no bound, leave a quarter of the
// budget to objects such as a Gemm or a Program.
enum class Claimant { kLookup, kObject };

// Code that lives until the process ends. The caller holds LibraryMutex(), and
// has called GetRuntime() before taking it.
const void* LoadForever(const std::string& name, Claimant claimant,
                        const CodeGenerator& generate);

// Code that its last owner frees, and gives back to the budget. Thread-safe.
std::shared_ptr<const void> LoadOwned(const std::string& name,
                                      const CodeGenerator& generate);

// Calls loaded code that takes one pointer.
template <class Args>
void CallCode(const void* code, const Args* args) {
  reinterpret_cast<void (*)(const Args*)>(const_cast<void*>(code))(args);
}

// For a caller that falls back because the heap is full.
void CountRefusedMemory();

}  // namespace jitkern

#endif  // JITKERN_HELPER_RUNTIME_CODE_LOADER_H_
