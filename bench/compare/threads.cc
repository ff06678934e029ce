#include "bench/compare/threads.h"

#include <omp.h>
#include <sched.h>

#include <vector>

namespace compare {

bool PinThreads() {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  // From the last, since the first takes most interrupts.
  std::vector<int> cpus;
  for (int cpu = CPU_SETSIZE - 1; cpu >= 0; --cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  // Two apart, because neighbours may be the two threads of one core.
  if (cpus.size() > 2) cpus[1] = cpus[2];
  const bool two = cpus.size() > 1;
#pragma omp parallel num_threads(two ? 2 : 1)
  {
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(cpus[omp_get_thread_num()], &own);
    sched_setaffinity(0, sizeof own, &own);
  }
  return two;
}

void OnTwoThreads(int count, const std::function<void(int)>& task) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < count; ++i) task(i);
}

}  // namespace compare
