// The stages of convolutions and pooling.
#ifndef JITKERN_GRAPH_RUN_WINDOWS_H_
#define JITKERN_GRAPH_RUN_WINDOWS_H_

#include <memory>
#include <optional>

#include "graph/run/kernel.h"
#include "graph/run/stage.h"
#include "ops/conv/engine.h"
#include "ops/conv/pooling.h"
#include "ops/conv/unpacked_conv.h"

namespace jitkern::graph {

struct WindowStage : Stage {
  Shape image;  // the batch, and the height and width of x
  Placed x;
  Placed y;
};

struct ConvStage final : WindowStage {
  explicit ConvStage(const ConvDesc& desc) : engine(desc) {}

  void Run(const Frame& frame, const Executor& executor) const override;
  internal::WorkspaceNeeds Needs(const Frame& frame) const override;
  std::string Heading() const override {
    return epilogue ? "conv, with an epilogue" : "conv";
  }
  std::vector<const Kernel*> Kernels() const override;

  // What is known of its images when it is compiled.
  internal::ConvUse Use() const;

  // `array_of` gives the weights for 0, and for 1 the bias if `count` is 2.
  template <class ArrayOf>
  static internal::ConvSource SourceOf(size_t count, ArrayOf array_of) {
    return {array_of(0), count > 1 ? array_of(1) : internal::FloatArray()};
  }

  internal::ConvEngine engine;
  std::optional<ConvWeights> packed;
  std::vector<Placed> weights;  // or else these, and a bias, at each call
  std::optional<internal::UnpackedConv> unpacked;  // for some of those calls
  std::unique_ptr<const Kernel> epilogue;
};

// Convolutions that each read only what the one before has written, and may
// never store those images.
struct ConvChainStage final : Stage {
  void Run(const Frame& frame, const Executor& executor) const override;
  internal::WorkspaceNeeds Needs(const Frame& frame) const override;
  std::string Heading() const override {
    return "a chain, ending in " + links.back()->Heading();
  }
  std::vector<const Kernel*> Kernels() const override {
    return links.back()->Kernels();
  }

  std::vector<std::unique_ptr<ConvStage>> links;
};

struct PoolStage final : WindowStage {
  explicit PoolStage(const PoolingDesc& desc) : pooling(desc) {}

  void Run(const Frame& frame, const Executor& executor) const override;
  internal::WorkspaceNeeds Needs(const Frame& /*frame*/) const override {
    return pooling.Needs();
  }
  std::string Heading() const override { return "pooling"; }

  internal::PoolingEngine pooling;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_RUN_WINDOWS_H_
