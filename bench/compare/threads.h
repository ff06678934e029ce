// Pins the measuring thread, and a second one for the rows that use two.
#ifndef JITKERN_BENCH_COMPARE_THREADS_H_
#define JITKERN_BENCH_COMPARE_THREADS_H_

#include <functional>

namespace compare {

// Returns false if the process may use only one core.
bool PinThreads();

void OnTwoThreads(int count, const std::function<void(int)>& task);

}  // namespace compare

#endif  // JITKERN_BENCH_COMPARE_THREADS_H_
