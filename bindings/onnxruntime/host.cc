#include "host.h"

#include <malloc.h>
#include <algorithm>
#include <cstring>
#include <utility>

namespace jitkern::onnx {
namespace {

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
  const Executor executor = pool_.ForCall(context);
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
