#include "graph/run/windows.h"

#include "graph/run/products.h"

namespace jitkern::graph {
namespace {

ImageArgs ArgumentsOf(const WindowStage& stage, const Frame& frame) {
  const Shape image = frame.Sizes(stage.image);
  return {image[0],
          image[1],
          image[2],
          frame.Address<float>(stage.x),
          frame.Address<float>(stage.y),
          frame.scratch.data(),
          frame.scratch.size()};
}

}  // namespace

void ConvStage::Run(const Frame& frame, const Executor& executor) const {
  const KernelEpilogue finish(epilogue.get(), frame, 0, 0);
  const ImageArgs args = ArgumentsOf(*this, frame);
  if (packed) return engine.Run({args, &*packed}, executor, finish.get());
  const internal::ConvSource source = SourceOf(weights.size(), [&](size_t i) {
    return internal::FloatArray{frame.Address(weights[i]), weights[i].dtype};
  });
  if (unpacked && unpacked->Suits(args, source)) {
    BlockEpilogue alone = finish.get();
    alone.scratch = frame.scratch.data();
    return unpacked->Run(args, source, executor, alone);
  }
  const ConvWeights own = engine.Pack(
      source, executor,
      {args.batch, ImageSize{args.height, args.width}, /*is_once=*/true});
  engine.Run({args, &own}, executor, finish.get());
}

internal::ConvUse ConvStage::Use() const {
  internal::ConvUse use;
  if (!IsSymbol(image[0])) use.batch = image[0];
  if (!IsSymbol(image[1]) && !IsSymbol(image[2]))
    use.input = {image[1], image[2]};
  return use;
}

internal::WorkspaceNeeds ConvStage::Needs(const Frame& frame) const {
  return engine.Needs(EpilogueBytes(epilogue.get(), frame));
}

std::vector<const Kernel*> ConvStage::Kernels() const {
  if (epilogue == nullptr) return {};
  return {epilogue.get()};
}

void PoolStage::Run(const Frame& frame, const Executor& executor) const {
  pooling.Run(ArgumentsOf(*this, frame), executor);
}

}  // namespace jitkern::graph
