#ifndef JITKERN_HELPER_RUNTIME_CPU_H_
#define JITKERN_HELPER_RUNTIME_CPU_H_

#include <string>

#include "jit/target/target.h"

namespace jitkern {

struct Cpu {
  std::string name = "unknown x86-64";
  Isa isa = Isa::kScalar;  // the best that both CPU and system support
  Caches caches;
};

// From CPUID and XCR0, which need no file and so hold in a chroot too.
Isa DetectIsa();

Cpu DetectCpu();

}  // namespace jitkern

#endif  // JITKERN_HELPER_RUNTIME_CPU_H_
