#include "graph/run/windows.h"

#include "graph/run/products.h"

namespace jitkern::graph {
namespace {

ImageArgs ArgumentsOf(const WindowStage& stage, const Frame& frame,
                      size_t used_scratch) {
  const Shape image = frame.Sizes(stage.image);
  const std::span<std::byte> workspace = frame.scratch.subspan(used_scratch);
  return {image[0],
          image[1],
          image[2],
          frame.Address<float>(stage.x),
          frame.Address<float>(stage.y),
          workspace.data(),
          workspace.size()};
}

}  // namespace

void ConvStage::Run(const Frame& frame, const Executor& executor) const {
  ConvWeights own;
  if (!packed) {
    own = Pack(weights.size(), [&](size_t i) {
      return internal::FloatArray{frame.Address(weights[i]), weights[i].dtype};
    });
  }
  const KernelEpilogue finish(epilogue.get(), frame, 0, 0);
  engine.Run({ArgumentsOf(*this, frame, EpilogueBytes(epilogue.get(), frame)),
              packed ? &*packed : &own},
             finish.Allowed(executor), finish.get());
}

size_t ConvStage::ScratchBytes(const Frame& frame,
                               const ScratchRequest& request) const {
  return EpilogueBytes(epilogue.get(), frame) +
         engine.WorkspaceSize(request.threads);
}

std::vector<const Kernel*> ConvStage::Kernels() const {
  if (epilogue == nullptr) return {};
  return {epilogue.get()};
}

void PoolStage::Run(const Frame& frame, const Executor& executor) const {
  pooling.Run(ArgumentsOf(*this, frame, 0), executor);
}

}  // namespace jitkern::graph
