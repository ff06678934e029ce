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
  const KernelEpilogue finish(epilogue.get(), frame, 0, 0);
  const Executor& allowed = finish.Allowed(executor);
  const ImageArgs args =
      ArgumentsOf(*this, frame, EpilogueBytes(epilogue.get(), frame));
  if (packed) return engine.Run({args, &*packed}, allowed, finish.get());
  const internal::ConvSource source = SourceOf(weights.size(), [&](size_t i) {
    return internal::FloatArray{frame.Address(weights[i]), weights[i].dtype};
  });
  if (unpacked && unpacked->Suits(args, source))
    return unpacked->Run(args, source, executor, finish.get());
  const ConvWeights own = engine.Pack(source);
  engine.Run({args, &own}, allowed, finish.get());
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
