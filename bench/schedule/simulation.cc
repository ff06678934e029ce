#include "bench/schedule/simulation.h"

#include <algorithm>
#include <chrono>

#include "ops/parallel.h"

namespace schedule {

double Seconds(const std::function<void()>& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

double Times::Median() const {
  std::vector<double> sorted = seconds_;
  std::ranges::sort(sorted);
  return sorted[sorted.size() / 2];
}

void Simulation::AddPass(
    const std::function<void(const jitkern::Executor&)>& run) {
  double in_regions = 0;
  const auto parallel_for = [&](int tasks,
                                const jitkern::Executor::Task& task) {
    in_regions += Seconds([&] { TimeRegion(tasks, task); });
  };
  const jitkern::Executor executor(threads_, parallel_for);
  next_loop_ = 0;
  const double all = Seconds([&] { run(executor); });
  serial_.Add(all - in_regions);
}

void Simulation::TimeRegion(int tasks, const jitkern::Executor::Task& task) {
  using jitkern::internal::ParallelRegion;
  ParallelRegion& region = *task.target<ParallelRegion::Task>()->region;
  for (size_t loop = 0; loop < region.loops(); ++loop, ++next_loop_) {
    if (next_loop_ == loops_.size()) loops_.emplace_back(tasks);
    // From the last, so that no share finds its weights prefetched by another.
    for (int share = tasks - 1; share >= 0; --share) {
      Share& runs = loops_[next_loop_][share];
      for (size_t run = 0;; ++run) {
        bool claimed = false;
        const double seconds =
            Seconds([&] { claimed = region.RunNext(loop, share, 0); });
        if (!claimed) break;
        if (run == runs.size()) runs.emplace_back();
        runs[run].Add(seconds);
      }
    }
  }
}

double Simulation::WorkSeconds() const {
  double seconds = 0;
  for (const Loop& shares : loops_) {
    for (const Share& runs : shares) {
      for (const Times& run : runs) seconds += run.Median();
    }
  }
  return seconds;
}

// As in ParallelRegion, a thread takes its own share and then the next ones.
double Simulation::ParallelSeconds(double slowness) const {
  double seconds = 0;
  for (const Loop& shares : loops_) {
    std::vector<double> clocks(shares.size());
    std::vector<size_t> claimed(shares.size());
    size_t left = 0;
    for (const Share& runs : shares) left += runs.size();
    for (; left > 0; --left) {
      const auto thread = std::ranges::min_element(clocks) - clocks.begin();
      size_t share = thread;
      while (claimed[share] == shares[share].size())
        share = (share + 1) % shares.size();
      clocks[thread] += (thread % 2 == 0 ? 1 : slowness) *
                        shares[share][claimed[share]++].Median();
    }
    seconds += std::ranges::max(clocks);
  }
  return seconds;
}

}  // namespace schedule
