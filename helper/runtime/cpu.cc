#include "helper/runtime/cpu.h"

#include <cpuinfo.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "gen/x86/xbyak.h"

namespace jitkern {

namespace {

using X86 = Xbyak::util::Cpu;

bool CanOpen(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  return file >= 0 && close(file) == 0;
}

// cpuinfo prints errors when it cannot open its files, be they missing or the
// process out of descriptors, and its getters then abort.
bool StartCpuinfo() {
  return CanOpen("/proc/cpuinfo") &&
         CanOpen("/sys/devices/system/cpu/possible") && cpuinfo_initialize();
}

void ReadSize(const cpuinfo_cache* cache, int64_t& bytes) {
  if (cache != nullptr && cache->size > 0) bytes = cache->size;
}

Isa IsaOf(const X86& cpu) {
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

const Tuning& AmdTuning(int family, int model) {
  if (family < 0x17) return kDefaultTuning;
  if (family < 0x19) return kZen2;  // and the first Zen
  if (family > 0x19) return kZen5;
  const int series = model >> 4;
  return series == 0x1 || series >= 0x6 ? kZen4 : kZen3;
}

const Tuning& IntelTuning(int family, int model) {
  constexpr int kXeonFamily = 0x13;
  // Of family 6, from Haswell to Granite Rapids.
  constexpr int kXeonModels[] = {0x3f, 0x4f, 0x56, 0x55, 0x6a,
                                 0x6c, 0x8f, 0xcf, 0xad, 0xae};
  const bool is_xeon =
      family == kXeonFamily ||
      (family == 6 && std::ranges::count(kXeonModels, model) > 0);
  return is_xeon ? kIntelServer : kIntelClient;
}

}  // namespace

const Tuning& TuningOf(Vendor vendor, int family, int model) {
  if (vendor == Vendor::kAmd) return AmdTuning(family, model);
  return vendor == Vendor::kIntel ? IntelTuning(family, model) : kDefaultTuning;
}

Isa DetectIsa() { return IsaOf(X86()); }

Cpu DetectCpu() {
  const X86 x86;
  const Vendor vendor = x86.has(X86::tINTEL) ? Vendor::kIntel
                        : x86.has(X86::tAMD) ? Vendor::kAmd
                                             : Vendor::kOther;
  Cpu cpu;
  cpu.target.isa = IsaOf(x86);
  cpu.target.features = {.avx_vnni = x86.has(X86::tAVX_VNNI),
                         .avx512_vnni = x86.has(X86::tAVX512_VNNI)};
  cpu.target.tuning = TuningOf(vendor, x86.displayFamily, x86.displayModel);
  if (!StartCpuinfo()) return cpu;
  const cpuinfo_package* package = cpuinfo_get_package(0);
  if (package != nullptr && package->name[0] != '\0') cpu.name = package->name;
  ReadSize(cpuinfo_get_l1d_cache(0), cpu.target.caches.l1);
  ReadSize(cpuinfo_get_l2_cache(0), cpu.target.caches.l2);
  ReadSize(cpuinfo_get_l3_cache(0), cpu.target.caches.l3);
  return cpu;
}

}  // namespace jitkern
