// What is decided once, at first use.
#ifndef JITKERN_HELPER_RUNTIME_RUNTIME_H_
#define JITKERN_HELPER_RUNTIME_RUNTIME_H_

#include <mutex>

#include "helper/runtime/cpu.h"
#include "jit/target/target.h"
#include "jitkern/runtime.h"

namespace jitkern {

struct Runtime {
  Options options;
  Cpu cpu;
  Target target;  // the CPU, capped by the options
};

// Takes LibraryMutex() on first use only. Throws Error for a bad environment.
const Runtime& GetRuntime();

// The library's only lock. fork() holds it, so a child never inherits it
// locked; for the same reason no code may rely on a guarded local static.
std::mutex& LibraryMutex();

}  // namespace jitkern

#endif  // JITKERN_HELPER_RUNTIME_RUNTIME_H_
