// The parallel loop, whichever way its tasks come.
#include "ops/parallel.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <numeric>
#include <thread>
#include <vector>

#include "jit/base/error.h"
#include "tests/ops/threads/real_threads.h"
#include "tests/support/dice.h"
#include "tests/support/errors.h"
#include "tests/support/executors.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

using internal::Items;
using internal::Loop;
using internal::ParallelFor;
using internal::ParallelRegion;
using testing::Each;

constexpr double kDear = 1e12;

TEST(ParallelLoop, RunsEachItemOnce) {
  Dice dice(Seed());
  for (int64_t i = 0; i < CaseCount(200); ++i) {
    const Items items = {dice.Between(0, 300), dice.Pick({0.0, 1e6, kDear}),
                         dice.Between(1, 9), dice.Between(1, 20),
                         dice.OneIn(2)};
    const auto threads = static_cast<int>(dice.Between(1, 9));
    std::vector<int> runs(items.count);
    ParallelFor(dice.OneIn(2) ? Backwards(threads * 40) : RealThreads(threads),
                items, [&](IndexRange run, std::byte*) {
                  for (int64_t item = run.start; item < End(run); ++item)
                    ++runs.at(item);
                });
    ASSERT_THAT(runs, Each(1)) << "case " << i;
  }
}

TEST(ParallelLoop, IsOneRunOnOneThreadOrForLittleWork) {
  for (const auto& [executor, cost] :
       {std::pair(Executor(), kDear), {Backwards(8), 1000}}) {
    std::vector<int64_t> sizes;
    ParallelFor(executor, {100, cost},
                [&](IndexRange run, std::byte*) { sizes.push_back(run.size); });
    EXPECT_THAT(sizes, testing::ElementsAre(100));
  }
}

TEST(ParallelLoop, AStalledThreadHoldsUpOnlyOneRun) {
  constexpr int64_t kCount = 1200;
  std::atomic<int64_t> done = 0;
  std::atomic<int64_t> held = 0;
  ParallelFor(RealThreads(4, /*even_start=*/false), {kCount, kDear},
              [&](IndexRange run, std::byte*) {
                if (int64_t none = 0;
                    held.compare_exchange_strong(none, run.size)) {
                  while (done + run.size < kCount) std::this_thread::yield();
                }
                done += run.size;
              });
  EXPECT_LE(held, kCount / 4 / 3);
}

TEST(ParallelLoop, GivesEachTaskItsOwnScratch) {
  const internal::WorkspaceNeeds needs = {.task_bytes = sizeof(int64_t)};
  std::vector<std::byte> memory(needs.Bytes(3));
  const internal::Workspace workspace("test", memory.data(), memory.size(),
                                      needs, 8);
  ParallelFor(
      RealThreads(8), {999, kDear},
      [](IndexRange run, std::byte* scratch) {
        *reinterpret_cast<int64_t*>(scratch) += run.size;
      },
      workspace);
  ASSERT_EQ(workspace.tasks(), 3);
  std::vector<int64_t> counts;
  for (int task = 0; task < 3; ++task)
    counts.push_back(*reinterpret_cast<int64_t*>(workspace.Of(task)));
  EXPECT_THAT(counts, Each(testing::Gt(0)));
  EXPECT_EQ(std::reduce(counts.begin(), counts.end()), 999);
}

TEST(ParallelLoop, ALaterLoopSeesAllOfAnEarlierOne) {
  for (const Executor& executor : {RealThreads(5), Backwards(5)}) {
    std::vector<int> written(500);
    std::vector<int> sums(50);
    const auto write = [&](IndexRange run, std::byte*) {
      std::fill_n(&written[run.start], run.size, 1);
    };
    const auto sum = [&](IndexRange run, std::byte*) {
      std::fill_n(&sums[run.start], run.size,
                  std::reduce(written.begin(), written.end()));
    };
    const Loop loops[] = {{{500, kDear}, write}, {{50, kDear}, sum}};
    ParallelRegion::Run(executor, loops, {});
    EXPECT_THAT(sums, Each(500));
  }
}

TEST(ParallelLoop, ThrowsWhatTheFirstItemThrew) {
  const auto fail = [](IndexRange run, std::byte*) {
    if (End(run) > 400) Fail({"item ", std::max<int64_t>(run.start, 400), "."});
  };
  for (const Executor& executor : {Executor(), RealThreads(5), Backwards(5)}) {
    EXPECT_TRUE(Refuses(
        [&] {
          ParallelFor(executor, {1000, kDear}, fail);
        },
        {"item 400."}));
  }
}

}  // namespace
}  // namespace jitkern::test
