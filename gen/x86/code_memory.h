// Executable memory. Code gets fresh private pages, which are made executable
// once and are never writable again.
#ifndef JITKERN_GEN_X86_CODE_MEMORY_H_
#define JITKERN_GEN_X86_CODE_MEMORY_H_

#include <cstddef>
#include <memory>

#include "gen/machine_code.h"

namespace jitkern::gen {

// The bytes of whole pages that `code` takes once loaded.
size_t Footprint(const MachineCode& code);

// Pages for code that is never freed, cut from large mappings so that the
// process's count of mappings stays small. Not thread-safe.
class CodeArena {
 public:
  // The entry point, or null if the system refuses executable memory.
  const void* Load(const MachineCode& code);

 private:
  std::byte* next_ = nullptr;
  size_t remaining_ = 0;
};

// The entry point of `code` in a mapping of its own, which the last owner
// frees; null if the system refuses executable memory.
std::shared_ptr<const void> LoadSeparately(const MachineCode& code);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_X86_CODE_MEMORY_H_
