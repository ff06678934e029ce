// Pooling from planes to planes, with pixels along the lanes. Each window's
// rows are folded into one first, straight from the image, so a window costs
// its height plus its width. The folded rows of all planes are then one tall
// image, which spreads the cost of a tile over many small planes.
#ifndef JITKERN_OPS_CONV_PLANAR_POOL_H_
#define JITKERN_OPS_CONV_PLANAR_POOL_H_

#include <cstddef>
#include <optional>

#include "ops/conv/planes.h"

namespace jitkern::internal {

class PlanarPool {
 public:
  // Nothing if it cannot compute `desc`.
  static std::optional<PlanarPool> For(WindowOp op, const PoolingDesc& desc);

  // Whether it is faster than having the channels along the lanes.
  bool Suits(const ImageAxis& down, const ImageAxis& across) const;
  size_t TaskFloats() const;
  // The rows of the tall image, which is the only sheet.
  int64_t Rows(const ImageArgs& args, const ImageAxis& down) const {
    return args.batch * desc_.channels * down.outputs;
  }
  void Run(const ImageArgs& args, const ImageAxis& down,
           const ImageAxis& across, const ImageRegion& region,
           float* scratch) const;

 private:
  PlanarPool(WindowOp op, const PoolingDesc& desc);

  // Folds these rows of the tall image, and writes their counts.
  void Fold(const float* x, const ImageAxis& down, int64_t width,
            const PlaneTile& tile, float* to, float* counts) const;

  WindowOp op_;
  PoolingDesc desc_;
  PlaneLimits limits_;  // for the tall image
  // Unlike the strands, folded rows have the gaps between windows too.
  int64_t folded_floats_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_PLANAR_POOL_H_
