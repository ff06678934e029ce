#ifndef JITKERN_EXAMPLES_LLM_THREADS_H_
#define JITKERN_EXAMPLES_LLM_THREADS_H_

#include <jitkern/executor.h>

namespace llm {

inline jitkern::Executor OpenMpExecutor(int threads) {
  return {threads, [threads](int count, const jitkern::Executor::Task& task) {
#pragma omp parallel for num_threads(threads)
            for (int i = 0; i < count; ++i) task(i);
          }};
}

}  // namespace llm

#endif  // JITKERN_EXAMPLES_LLM_THREADS_H_
