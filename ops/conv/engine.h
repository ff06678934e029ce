// What a Conv is made of. A graph uses it directly, to bring its own epilogue.
#ifndef JITKERN_OPS_CONV_ENGINE_H_
#define JITKERN_OPS_CONV_ENGINE_H_

#include <memory>
#include <optional>

#include "jitkern/conv.h"
#include "ops/conv/channelwise.h"
#include "ops/conv/planar_conv.h"
#include "ops/conv/tiles.h"
#include "ops/conv/weights.h"
#include "ops/gemm/block_kernels.h"

namespace jitkern::internal {

class ConvEngine {
 public:
  explicit ConvEngine(const ConvDesc& desc);

  const ConvDesc& desc() const { return desc_; }
  ConvWeights Pack(const ConvSource& source) const;
  size_t WorkspaceSize(int threads) const;

  void Run(const ConvArgs& args, const Executor& executor) const;
  // The epilogue's matrix is y: its rows are the pixels of the whole batch if
  // that is NHWC, and else the rows of all its planes.
  void Run(const ConvArgs& args, const Executor& executor,
           const BlockEpilogue& epilogue) const;

 private:
  class Job;

  // Whether results pass through scratch, on their way to another order.
  bool Scatters() const {
    return desc_.transposed || desc_.output_layout == ImageLayout::kNCHW;
  }
  bool HasEpilogue() const {
    return desc_.residual ||
           (desc_.activation != ConvActivation::kNone && !bounds_);
  }
  int64_t TapFloats() const {
    return RoundUp<int64_t>(2 * ordinary_.height.size * ordinary_.width.size,
                            kPanelWidth);
  }
  size_t TaskFloats() const;
  // Null if the channels go along the lanes.
  const PlanarConv* PlanarFor(const ConvCall& call) const;
  void Finish(const EpilogueArgs& args) const;

  const ConvDesc desc_;
  const ConvDesc ordinary_;
  const TileLimits limits_;
  const std::optional<Bounds> bounds_;  // if they are the activation
  std::optional<Channelwise> depthwise_;
  std::optional<BlockKernels> kernels_;     // in its place
  const std::optional<PlanarConv> planar_;  // in place of both, in some calls
  const std::optional<PlanarConv> projecting_;  // in place of all three
  std::shared_ptr<const void> epilogue_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_ENGINE_H_
