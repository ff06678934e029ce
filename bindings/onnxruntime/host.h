// What the regions of one session share: its options, the host's threads, and
// workspaces.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_HOST_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_HOST_H_

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "host_pool.h"
#include "jitkern/graph.h"
#include "ort.h"

namespace jitkern::onnx {

// Thread-safe.
class Host {
 public:
  explicit Host(const CompileOptions& options) : options_(options) {}

  const CompileOptions& options() const { return options_; }

  // On the host's threads, with a workspace, whichever way the tensors lie in
  // memory. Throws Error.
  void Run(const Program& program, const std::vector<ConstTensor>& inputs,
           const std::vector<Tensor>& outputs,
           const Ort::KernelContext& context);

  // Regions share their initializers, so they are compiled one at a time.
  std::unique_lock<std::mutex> LockCompiler() {
    return std::unique_lock(compiler_mutex_);
  }

 private:
  struct Workspace {
    std::unique_ptr<std::byte[]> memory;
    size_t bytes = 0;
  };

  // Each call that is running has one, which later calls use again.
  Workspace Take(size_t bytes);
  void Return(Workspace workspace);

  const CompileOptions options_;
  std::mutex compiler_mutex_;
  std::once_flag first_run_;
  HostPool pool_;
  std::mutex mutex_;
  std::vector<Workspace> idle_;
};

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_HOST_H_
