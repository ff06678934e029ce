#ifndef JITKERN_HELPER_RUNTIME_CPU_H_
#define JITKERN_HELPER_RUNTIME_CPU_H_

#include <string>

#include "jit/target/target.h"

namespace jitkern {

struct Cpu {
  std::string name = "unknown x86-64";
  Target target;  // the best that both CPU and system support
};

enum class Vendor { kIntel, kAmd, kOther };

// The row for a CPU of this family and model, as CPUID displays them. cpuinfo
// names microarchitectures too, but its packaged versions end at Zen 3.
const Tuning& TuningOf(Vendor vendor, int family, int model);

// From CPUID and XCR0, which need no file and so hold in a chroot too.
Isa DetectIsa();

Cpu DetectCpu();

}  // namespace jitkern

#endif  // JITKERN_HELPER_RUNTIME_CPU_H_
