// The host's intra-op threads, as an Executor.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_HOST_POOL_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_HOST_POOL_H_

#include <atomic>
#include <cstdint>

#include "jitkern/executor.h"
#include "ort.h"

namespace jitkern::onnx {

// The host does not tell how many they are. Any number of tasks gives the right
// result, since those that run claim the work of the others. But work that is
// cut for 64 threads is slower on one, so this offers as many tasks as it has
// seen threads take part, and now and then more. It is thread-safe.
class HostPool {
 public:
  Executor ForCall(const Ort::KernelContext& context);

 private:
  void Probe(const Ort::KernelContext& context, int count,
             const Executor::Task& task);

  std::atomic<int> seen_ = 1;
  std::atomic<int64_t> probes_ = 0;
  std::atomic<int64_t> calls_to_probe_ = 0;
};

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_HOST_POOL_H_
