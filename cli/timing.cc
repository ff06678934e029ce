#include "cli/timing.h"

#include <algorithm>
#include <chrono>

#include "cli/table.h"

namespace jitkern::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kRoundNanoseconds = 1e5;
constexpr double kLongestWarmedNanoseconds = 2e6;

double NanosecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

}  // namespace

std::vector<double> TimeInterleaved(const std::vector<Contender>& contenders,
                                    double seconds) {
  std::vector<int64_t> counts(contenders.size(), 1);
  std::vector<double> least(contenders.size(), 1e300);
  const Clock::time_point begin = Clock::now();
  do {
    for (size_t i = 0; i < contenders.size(); ++i) {
      // A lone call would pay for what the contender before left in the caches.
      if (counts[i] == 1 && least[i] < kLongestWarmedNanoseconds)
        contenders[i](2);
      const Clock::time_point start = Clock::now();
      contenders[i](counts[i]);
      const double time = NanosecondsSince(start);
      least[i] = std::min(least[i], time / static_cast<double>(counts[i]));
      if (time < kRoundNanoseconds) counts[i] *= 2;
    }
  } while (NanosecondsSince(begin) < seconds * 1e9);
  return least;
}

std::string FormatTime(double nanoseconds) {
  double time = nanoseconds;
  for (const char* unit : {"ns", "us", "ms"}) {
    if (time < 999.5) return Format("%.3g ", time) + unit;
    time /= 1000;
  }
  return Format("%.2f s ", time);
}

}  // namespace jitkern::cli
