// Runs a depthwise convolution or a pooling on one tile, in the best tier.
#ifndef JITKERN_HELPER_OPS_CONV_CHANNELWISE_H_
#define JITKERN_HELPER_OPS_CONV_CHANNELWISE_H_

#include <memory>
#include <vector>

#include "helper/ops/conv/tiles.h"
#include "jit/conv/channelwise.h"

namespace jitkern::internal {

class Channelwise {
 public:
  Channelwise(WindowOp op, const WindowDesc& desc, Bounds bounds = {});

  static WindowKernel Precompiled();

  TileInputs Inputs(const ImageTiles& tiles, const ImageTile& tile,
                    float* scratch) const;
  // For row `index` of the tile. `row` has all but its inputs.
  void Run(const TileInputs& inputs, int64_t index, WindowRow row) const;

 private:
  struct Kernel {
    int group = 0;
    std::vector<int64_t> offsets;
    std::shared_ptr<const void> code;
  };

  Kernel Load(int group, bool at_edge) const;

  WindowShape shape_;
  std::vector<float> padding_;  // one pixel
  // They have no code unless all have.
  Kernel inside_;
  Kernel edge_;
  Kernel single_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_HELPER_OPS_CONV_CHANNELWISE_H_
