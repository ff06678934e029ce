#include "host_pool.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <thread>

namespace jitkern::onnx {
namespace {

void RunTasks(const Ort::KernelContext& context, int count,
              const Executor::Task& task) {
  context.ParallelFor(
      [](void* own, size_t index) {
        (*static_cast<const Executor::Task*>(own))(static_cast<int>(index));
      },
      count, 0, const_cast<Executor::Task*>(&task));
}

}  // namespace

Executor HostPool::ForCall(const Ort::KernelContext& context) {
  static const int cpus = static_cast<int>(std::thread::hardware_concurrency());
  if (seen_ < cpus && calls_to_probe_-- <= 0) {
    return {cpus, [this, &context](int count, const Executor::Task& task) {
              Probe(context, count, task);
            }};
  }
  return {seen_, [&context](int count, const Executor::Task& task) {
            RunTasks(context, count, task);
          }};
}

void HostPool::Probe(const Ort::KernelContext& context, int count,
                     const Executor::Task& task) {
  std::mutex mutex;
  std::set<std::thread::id> threads;
  RunTasks(context, count, [&](int index) {
    task(index);
    const std::lock_guard lock(mutex);
    threads.insert(std::this_thread::get_id());
  });
  // Work that could not have shown more threads leaves the next call to probe.
  // The gaps grow, and so fall into step with no cycle of regions.
  if (count > seen_ && calls_to_probe_ <= 0) {
    const int64_t probes = ++probes_;
    calls_to_probe_ = probes * probes;
  }
  seen_ = std::max<int>(seen_, threads.size());
}

}  // namespace jitkern::onnx
