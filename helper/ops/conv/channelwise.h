// Runs a depthwise convolution or a pooling on one tile, in the best tier.
#ifndef JITKERN_HELPER_OPS_CONV_CHANNELWISE_H_
#define JITKERN_HELPER_OPS_CONV_CHANNELWISE_H_

#include <memory>

#include "helper/ops/conv/tiles.h"
#include "jit/conv/channelwise.h"

namespace jitkern::internal {

class Channelwise {
 public:
  Channelwise(WindowOp op, const WindowDesc& desc, Bounds bounds = {});

  static WindowKernel Precompiled();

  // For the row whose first window is at `x`. `row` has all but its inputs.
  void Run(const float* x, const TileInputs& inputs, WindowRow row) const;

 private:
  WindowShape shape_;
  // Null, or the code for a few neighbours at a time, and for the rest.
  std::shared_ptr<const void> grouped_;
  std::shared_ptr<const void> single_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_HELPER_OPS_CONV_CHANNELWISE_H_
