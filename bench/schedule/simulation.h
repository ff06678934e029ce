// Many threads, played by one. Each run of items that they would claim is timed
// alone. Then the threads claim those runs again, on clocks of their own.
//
// So it shows what the schedule allows. Real threads also share the memory's
// bandwidth, and must fetch what another has left in its cache.
#ifndef JITKERN_BENCH_SCHEDULE_SIMULATION_H_
#define JITKERN_BENCH_SCHEDULE_SIMULATION_H_

#include <functional>
#include <vector>

#include "jitkern/executor.h"

namespace schedule {

double Seconds(const std::function<void()>& action);

// Of one thing that is timed again and again.
class Times {
 public:
  void Add(double seconds) { seconds_.push_back(seconds); }
  // So that an interruption does not count.
  double Median() const;

 private:
  std::vector<double> seconds_;
};

class Simulation {
 public:
  explicit Simulation(int threads) : threads_(threads) {}

  // Every pass must do the same work.
  void AddPass(const std::function<void(const jitkern::Executor&)>& run);

  double SerialSeconds() const { return serial_.Median(); }
  // Every other thread takes `slowness` times as long.
  double ParallelSeconds(double slowness) const;
  // Of all the runs together.
  double WorkSeconds() const;
  // Where all threads wait for the last: the end of each loop.
  int barriers() const { return static_cast<int>(loops_.size()); }

 private:
  using Share = std::vector<Times>;  // by run
  using Loop = std::vector<Share>;

  void TimeRegion(int tasks, const jitkern::Executor::Task& task);

  int threads_;
  Times serial_;
  std::vector<Loop> loops_;
  size_t next_loop_ = 0;
};

}  // namespace schedule

#endif  // JITKERN_BENCH_SCHEDULE_SIMULATION_H_
