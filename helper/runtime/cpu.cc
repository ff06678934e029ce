#include "helper/runtime/cpu.h"

#include <cpuinfo.h>
#include <unistd.h>

#include "gen/x86/xbyak.h"

namespace jitkern {
namespace {

// cpuinfo prints errors when its files are missing, and its getters then abort.
bool StartCpuinfo() {
  return access("/proc/cpuinfo", R_OK) == 0 &&
         access("/sys/devices/system/cpu/possible", R_OK) == 0 &&
         cpuinfo_initialize();
}

void ReadSize(const cpuinfo_cache* cache, int64_t& bytes) {
  if (cache != nullptr && cache->size > 0) bytes = cache->size;
}

}  // namespace

Isa DetectIsa() {
  using X86 = Xbyak::util::Cpu;
  const X86 cpu;
  const auto has_all = [&cpu](auto... features) {
    return (cpu.has(features) && ...);
  };
  if (!has_all(X86::tAVX, X86::tAVX2, X86::tFMA, X86::tF16C)) {
    return Isa::kScalar;
  }
  return has_all(X86::tAVX512F, X86::tAVX512DQ, X86::tAVX512BW, X86::tAVX512VL,
                 X86::tBMI2)
             ? Isa::kAvx512
             : Isa::kAvx2;
}

Cpu DetectCpu() {
  Cpu cpu;
  cpu.isa = DetectIsa();
  if (!StartCpuinfo()) return cpu;
  const cpuinfo_package* package = cpuinfo_get_package(0);
  if (package != nullptr && package->name[0] != '\0') cpu.name = package->name;
  ReadSize(cpuinfo_get_l1d_cache(0), cpu.caches.l1);
  ReadSize(cpuinfo_get_l2_cache(0), cpu.caches.l2);
  ReadSize(cpuinfo_get_l3_cache(0), cpu.caches.l3);
  return cpu;
}

}  // namespace jitkern
