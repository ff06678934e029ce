// The library inside a host that is long-lived, hardened or short of memory.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "helper/runtime/runtime.h"
#include "tests/helper/process/fixture.h"
#include "tests/support/child.h"
#include "tests/support/probe.h"

namespace jitkern::test {
namespace {

using testing::ContainsRegex;
using testing::Not;

class Host : public Process {
 protected:
  struct Usage {
    int64_t mapped_bytes = 0;
    int64_t resident_bytes = 0;
    int64_t mappings = 0;
  };

  static Usage Measure() {
    int64_t mapped = 0;
    int64_t resident = 0;
    std::ifstream("/proc/self/statm") >> mapped >> resident;
    return {mapped * getpagesize(), resident * getpagesize(),
            std::ranges::count(Read("/proc/self/maps"), '\n')};
  }

  static void ExpectFallbackForRefusedMemory(const Probe& probe) {
    EXPECT_EQ(probe.Implementation(), "Intrinsic");
    EXPECT_TRUE(probe.Works());
    EXPECT_EQ(Stats().fallbacks.memory_refused, 1);
  }
};

TEST_F(Host, ManyKeysTakeBoundedMemory) {
  InChild([] {
    const Probe old(57);
    const Usage before = Measure();
    const std::vector<float> ones(100 * 100, 1);
    std::vector<float> c(30 * 100);
    for (int key = 0; key < 300000; ++key) {
      const matmul_attr_t attr(1 + key / 10000, 1 + key / 100 % 100,
                               1 + key % 100);
      const auto multiply = GetDefaultBestFunc<MatMulTuple<float>>(attr);
      if (key % 37 != 0) continue;
      multiply(ones.data(), ones.data(), c.data(), &attr);
      ASSERT_EQ(std::count(&c[0], &c[0] + attr.m * attr.n, attr.k),
                attr.m * attr.n);
    }
    const Usage after = Measure();
    EXPECT_LT(after.resident_bytes - before.resident_bytes, 96 << 20);
    EXPECT_LT(after.mappings - before.mappings, 200);
    EXPECT_LE(Stats().code_bytes, 64 << 20);
    EXPECT_GT(Stats().fallbacks.code_budget, 0);
    EXPECT_TRUE(old.Works());
    EXPECT_EQ(Probe(57).entry(), old.entry());
  });
}

TEST_F(Host, NoPageIsWritableAndExecutable) {
  InChild([] {
    for (int n = 1; n < 300; ++n) EXPECT_TRUE(Probe(n).Works());
    EXPECT_EQ(Stats().kernels_generated, 299);
    EXPECT_THAT(Read("/proc/self/maps"), Not(ContainsRegex(" .wx[ps] ")));
  });
}

TEST_F(Host, DenyingExecutableMemoryGivesIntrinsics) {
  // From Linux 6.3, whose headers the build may lack.
  constexpr int kSetMdwe = 65;
  constexpr int kGetMdwe = 66;
  if (prctl(kGetMdwe, 0L, 0L, 0L, 0L) < 0) GTEST_SKIP() << "no PR_SET_MDWE";
  InChild([] {
    const Probe old(56);
    ASSERT_EQ(prctl(kSetMdwe, 1L, 0L, 0L, 0L), 0);
    ExpectFallbackForRefusedMemory(Probe(57));
    const Usage before = Measure();
    for (int n = 100; n < 2000; ++n) EXPECT_TRUE(Probe(n).Works());
    EXPECT_LE(Measure().mappings, before.mappings + 2);
    EXPECT_EQ(Stats().kernels_generated, 1);
    EXPECT_TRUE(old.Works());
  });
}

TEST_F(Host, ALowAddressSpaceLimitGivesIntrinsics) {
  for (const int spare_kib : {0, 16, 64, 256}) {
    InChild([spare_kib] {
      ActiveIsa();
      const rlim_t bytes = Measure().mapped_bytes + (spare_kib << 10);
      const rlimit limit = {bytes, bytes};
      ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
      ExpectFallbackForRefusedMemory(Probe(57));
    });
  }
}

TEST_F(Host, AFullHeapGivesIntrinsics) {
  InChild([] {
    ActiveIsa();
    const rlimit none = {0, RLIM_INFINITY};
    const rlimit unlimited = {RLIM_INFINITY, RLIM_INFINITY};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &none), 0);
    for (size_t size = 1024; size > 0; size -= 8) {
      while (void* volatile block = std::malloc(size)) static_cast<void>(block);
    }
    const Probe probe(57);
    ASSERT_EQ(setrlimit(RLIMIT_AS, &unlimited), 0);
    EXPECT_TRUE(probe.Works());
    EXPECT_EQ(Stats().fallbacks.memory_refused, 1);
    EXPECT_EQ(Probe(58).Implementation(), "JitCode");
  });
}

TEST_F(Host, AnEmptyChrootHasTheSameInstructionSet) {
  const std::string errors = InChild([this] {
    // Without root, a user namespace gives the right to chroot.
    if ((geteuid() != 0 && unshare(CLONE_NEWUSER) != 0) ||
        chroot(folder_.c_str()) != 0) {
      std::fputs("denied", stderr);
      return;
    }
    ASSERT_NE(access("/proc/cpuinfo", F_OK), 0);
    EXPECT_EQ(ActiveIsa(), DetectIsa());
    EXPECT_EQ(GetRuntime().target.caches.l2, Caches().l2);
    EXPECT_EQ(Probe(57).Implementation(), "JitCode");
    EXPECT_TRUE(Probe(57).Works());
  });
  if (errors == "denied") GTEST_SKIP() << "this user may not chroot";
  EXPECT_EQ(errors, "");
}

TEST_F(Host, NoFreeFileDescriptorIsMetInSilence) {
  const std::string errors = InChild([] {
    const rlimit none = {0, 0};
    ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &none), 0);
    EXPECT_EQ(Probe(57).Implementation(), "JitCode");
  });
  EXPECT_EQ(errors, "");
}

TEST_F(Host, ReloadingAPluginLeaksNothing) {
  for (const char* path : {SHARED_PLUGIN, STATIC_PLUGIN}) {
    InChild([path] {
      Usage first;
      for (int round = 0; round < 100; ++round) {
        void* plugin = dlopen(path, RTLD_NOW);
        ASSERT_NE(plugin, nullptr) << dlerror();
        ASSERT_EQ(reinterpret_cast<int64_t (*)()>(dlsym(plugin, "UsePlugin"))(),
                  1);
        ASSERT_EQ(dlclose(plugin), 0);
        if (round == 0) first = Measure();
      }
      // The heap of a forked process splits in two when it first grows.
      EXPECT_LE(Measure().mappings, first.mappings + 1);
      EXPECT_LT(Measure().mapped_bytes - first.mapped_bytes, 256 << 10);
      InChild([] {});  // the fork handlers are still there to be called
    });
  }
}

}  // namespace
}  // namespace jitkern::test
