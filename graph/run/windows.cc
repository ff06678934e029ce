#include "graph/run/windows.h"

#include <algorithm>
#include <array>

#include "graph/run/products.h"
#include "ops/conv/chain.h"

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

void ConvChainStage::Run(const Frame& frame, const Executor& executor) const {
  std::array<internal::ConvLink, internal::kMaxLinks> all;
  // An output may take the place of an input that the first link still needs.
  bool may_chain = !frame.in_place;
  for (size_t i = 0; const auto& link : links) {
    may_chain = may_chain && link->packed;
    if (may_chain)
      all[i++] = {&link->engine, {ArgumentsOf(*link, frame), &*link->packed}};
  }
  const KernelEpilogue finish(links.back()->epilogue.get(), frame, 0, 0);
  if (may_chain && internal::RunChain(std::span(all).first(links.size()),
                                      executor, finish.get()))
    return;
  for (const auto& link : links) link->Run(frame, executor);
}

internal::WorkspaceNeeds ConvChainStage::Needs(const Frame& frame) const {
  size_t most = 0;
  for (const auto& link : links)
    most = std::max(most, link->engine.Needs().task_bytes);
  return internal::ChainNeeds(
      most, EpilogueBytes(links.back()->epilogue.get(), frame));
}

void PoolStage::Run(const Frame& frame, const Executor& executor) const {
  pooling.Run(ArgumentsOf(*this, frame), executor);
}

}  // namespace jitkern::graph
