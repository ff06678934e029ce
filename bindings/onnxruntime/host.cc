#include "host.h"

#include <malloc.h>
#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

namespace jitkern::onnx {
namespace {

void ParallelFor(const Ort::KernelContext& context, int count,
                 const Executor::Task& task) {
  context.ParallelFor(
      [](void* own, size_t index) {
        (*static_cast<const Executor::Task*>(own))(static_cast<int>(index));
      },
      count, 0, const_cast<Executor::Task*>(&task));
}

// The host does not tell the size of its pool. So each task waits for the
// others, briefly, and those that start in that time are on threads of their
// own.
int CountThreads(const Ort::KernelContext& context, int most) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(2);
  std::atomic<int> present = 0;
  ParallelFor(context, most, [&](int) {
    if (Clock::now() >= end) return;
    ++present;
    while (present < most && Clock::now() < end) std::this_thread::yield();
  });
  return present;
}

// Runs `run` on memory of its own, where nothing overlaps and all is aligned.
template <class Run>
Status RunApart(std::vector<ConstTensor> inputs,
                const std::vector<Tensor>& outputs, Run run) {
  std::vector<Buffer> copies;
  for (ConstTensor& input : inputs) {
    if (!IsAligned(input))
      input = std::as_const(copies.emplace_back(CopyOf(input)));
  }
  std::vector<Tensor> results;
  for (const Tensor& output : outputs) {
    results.push_back(copies.emplace_back(
        BufferBuilder(output.dtype(), output.shape()).Build()));
  }
  Status status = run(inputs, results);
  for (size_t i = 0; status.ok() && i < outputs.size(); ++i) {
    if (results[i].size() > 0)
      std::memcpy(outputs[i].data(), results[i].data(), BytesOf(results[i]));
  }
  return status;
}

}  // namespace

void Host::Run(const Program& program, const std::vector<ConstTensor>& inputs,
               const std::vector<Tensor>& outputs,
               const Ort::KernelContext& context) {
  // By now the host has freed its copy of the weights, which the heap would
  // keep.
  std::call_once(first_run_, malloc_trim, 0);
  const Executor executor = Threads(context);
  Workspace workspace = Take(program.workspace_size(inputs, executor));
  const auto run = [&](Span<ConstTensor> from, Span<Tensor> to) {
    return program.Run(from, to, executor, workspace.memory.get(),
                       workspace.bytes);
  };
  Status status = run(inputs, outputs);
  // A program refuses memory that it cannot use before it writes any.
  if (status.code() == StatusCode::kInvalidArgument)
    status = RunApart(inputs, outputs, run);
  Return(std::move(workspace));
  if (!status.ok()) throw Error(status.message());
}

Executor Host::Threads(const Ort::KernelContext& context) {
  static const int cpus = static_cast<int>(std::thread::hardware_concurrency());
  // A busy pool looks smaller, so it is counted again, ever more seldom.
  const uint64_t call = ++calls_;
  if (threads_ < cpus && std::has_single_bit(call)) {
    threads_ = std::max<int>(threads_, CountThreads(context, cpus));
  }
  return {threads_, [&context](int count, const Executor::Task& task) {
            ParallelFor(context, count, task);
          }};
}

Host::Workspace Host::Take(size_t bytes) {
  Workspace workspace;
  {
    const std::lock_guard lock(mutex_);
    if (!idle_.empty()) {
      workspace = std::move(idle_.back());
      idle_.pop_back();
    }
  }
  if (workspace.bytes < bytes) {
    workspace.memory.reset();
    workspace = {std::make_unique_for_overwrite<std::byte[]>(bytes), bytes};
  }
  return workspace;
}

void Host::Return(Workspace workspace) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(workspace));
}

}  // namespace jitkern::onnx
