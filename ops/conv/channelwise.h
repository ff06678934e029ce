// Runs a depthwise convolution or a pooling with the channels along the lanes,
// in the best tier.
#ifndef JITKERN_OPS_CONV_CHANNELWISE_H_
#define JITKERN_OPS_CONV_CHANNELWISE_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "jit/conv/channelwise.h"
#include "ops/conv/algorithm.h"
#include "ops/conv/tiles.h"

namespace jitkern::internal {

class Channelwise {
 public:
  Channelwise(WindowOp op, const WindowDesc& desc, Bounds bounds = {});

  struct Call {
    const ImageArgs& args;
    const ImageAxis& down;
    const ImageAxis& across;
    bool counts_padding = false;
    const float* weights = nullptr;
    const ConvOutput* output = nullptr;  // to finish, if it is set
  };

  size_t TaskFloats() const;
  Sheets SheetsOf(int64_t batch) const { return {batch * blocks_}; }
  void Run(const Call& call, const ImageRegion& region, float* scratch) const;

 private:
  struct Kernel {
    int group = 0;
    std::vector<int64_t> offsets;
    std::shared_ptr<const void> code;
  };

  Kernel Load(int group, bool at_edge) const;
  void RunTile(const Call& call, const ImageTiles& tiles, const ImageTile& tile,
               float* scratch) const;
  // For row `index` of the tile. `row` has all but its inputs.
  void RunGenerated(const TileInputs& inputs, int64_t index,
                    WindowRow row) const;
  void RunPrecompiled(const Call& call, const ImageTile& tile,
                      const TileInputs& inputs, int64_t index,
                      WindowRow row) const;

  WindowDesc block_;  // with as many channels as a tile has
  int64_t blocks_;    // of an image
  TileLimits limits_;
  WindowShape shape_;
  std::vector<float> padding_;  // one pixel
  // They have no code unless all have.
  Kernel inside_;
  Kernel edge_;
  Kernel single_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_CHANNELWISE_H_
