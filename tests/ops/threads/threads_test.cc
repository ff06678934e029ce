// The cache and the kernels under threads and fork. CI also runs this under
// ThreadSanitizer.
#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <functional>
#include <latch>
#include <optional>
#include <thread>
#include <vector>

#include "jitkern/kernels.h"
#include "tests/support/child.h"
#include "tests/support/probe.h"

namespace jitkern::test {
namespace {

// Starts `count` threads at the same moment, and joins them.
void Race(int count, const std::function<void(int)>& body) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      start.arrive_and_wait();
      body(i);
    });
  }
}

// First in the file, so that the threads also race to start the library.
TEST(Threads, RacingFirstLookupsShareOneKernel) {
  constexpr int kThreads = 16;
  constexpr int kKeys = 200;
  const int64_t generated = Stats().kernels_generated;
  std::vector<std::vector<const void*>> entries(kThreads);
  Race(kThreads, [&](int thread) {
    entries[thread].resize(kKeys);
    for (int i = 0; i < kKeys; ++i) {
      const int key = thread % 2 == 0 ? i : kKeys - 1 - i;
      const Probe probe(1 + key);
      EXPECT_TRUE(probe.Works());
      entries[thread][key] = probe.entry();
    }
  });
  for (const auto& seen : entries) EXPECT_EQ(seen, entries[0]);
  EXPECT_EQ(Stats().kernels_generated - generated,
            ActiveIsa() == Isa::kScalar ? 0 : kKeys);
}

TEST(Threads, AKernelOutlivesTheThreadThatLookedItUp) {
  std::optional<Probe> probe;
  std::thread([&probe] { probe.emplace(300); }).join();
  EXPECT_TRUE(probe->Works());
}

TEST(Threads, OneAveragePoolServesDifferentHeights) {
  constexpr int kWidth = 21;
  for (const auto pool : GetAllCandidateFuncs<SeqPoolTuple<float>>(
           seq_pool_attr_t(kWidth, kAvg))) {
    Race(4, [pool](int thread) {
      const seq_pool_attr_t attr(kWidth, kAvg, 2 << thread);
      const std::vector<float> x(attr.h * kWidth, 3);
      std::vector<float> y(kWidth);
      for (int i = 0; i < 20000; ++i) {
        pool(x.data(), y.data(), &attr);
        ASSERT_TRUE(y.front() == 3 && y.back() == 3) << "h = " << attr.h;
      }
    });
  }
}

TEST(Threads, ForkWhileAnotherThreadGenerates) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "the sanitizers' allocators are not safe across fork";
#endif
  const Probe old(301);
  std::atomic<bool> done = false;
  std::thread generator([&done] {
    for (int n = 0; !done; ++n) {
      GetDefaultBestFunc<VTanhTuple<float>>(n % 4096);
      GetDefaultBestFunc<VGeluTuple<double>>(n % 4096);
    }
  });
  for (int round = 0; round < 30; ++round) {
    // Each process makes a different kernel at the same address.
    InChild([&] {
      EXPECT_TRUE(old.Works());
      EXPECT_TRUE(Probe(400 + round).Works());
      EXPECT_EQ(Probe(400 + round).Implementation(), old.Implementation());
    });
    EXPECT_TRUE(Probe(500 + round).Works());
    EXPECT_TRUE(old.Works());
  }
  done = true;
  generator.join();
}

}  // namespace
}  // namespace jitkern::test
