#include "host_pool.h"

#include <algorithm>
#include <memory>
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

// The threads that take part in one call.
struct Attendance {
  std::mutex mutex;
  std::set<std::thread::id> threads;
};

}  // namespace

Executor HostPool::ForCall(const Ort::KernelContext& context) {
  constexpr uint64_t kFirstCalls = 2;
  constexpr uint64_t kPeriod = 16;
  static const int cpus = static_cast<int>(std::thread::hardware_concurrency());
  const uint64_t call = calls_++;
  const int seen = seen_;
  if (seen >= cpus || (call >= kFirstCalls && call % kPeriod != 0)) {
    return {seen, [&context](int count, const Executor::Task& task) {
              RunTasks(context, count, task);
            }};
  }
  const auto run_and_count = [this, &context,
                              present = std::make_shared<Attendance>()](
                                 int count, const Executor::Task& task) {
    RunTasks(context, count, [&](int index) {
      task(index);
      const std::lock_guard lock(present->mutex);
      present->threads.insert(std::this_thread::get_id());
    });
    seen_ = std::max<int>(seen_, present->threads.size());
  };
  return {call < kFirstCalls ? cpus : std::min(cpus, 2 * seen), run_and_count};
}

}  // namespace jitkern::onnx
