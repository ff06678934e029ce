#ifndef JITKERN_CLI_TIMING_H_
#define JITKERN_CLI_TIMING_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace jitkern::cli {

// Does the work that is timed `count` times over.
using Contender = std::function<void(int64_t count)>;

// The nanoseconds that each takes for one: its least over short rounds, taken
// in turn for about `seconds`, so that noise falls on all alike.
std::vector<double> TimeInterleaved(const std::vector<Contender>& contenders,
                                    double seconds);

// "57.3 ns", "1.20 ms".
std::string FormatTime(double nanoseconds);

}  // namespace jitkern::cli

#endif  // JITKERN_CLI_TIMING_H_
