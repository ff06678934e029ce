// Finds the inputs of windows over NCHW planes, for kernels whose lanes are
// neighbouring pixels.
//
// The part of each plane under a tile is copied, with its padding. A stride
// deals each row out into as many strands, so that the same tap of neighbouring
// windows is always a run of floats.
#ifndef JITKERN_OPS_CONV_PLANES_H_
#define JITKERN_OPS_CONV_PLANES_H_

#include <cstdint>

#include "helper/runtime/tier.h"
#include "jit/conv/planes.h"
#include "ops/conv/tiles.h"

namespace jitkern::internal {

// Whether an image lies in memory as planes do.
inline bool IsPlanar(ImageLayout layout, int64_t channels) {
  return layout == ImageLayout::kNCHW || channels == 1;
}

// Whether there are such kernels, and both x and y are planes.
bool HasPlanes(const WindowDesc& desc, int64_t out_channels);

// Of one element, in taps.
constexpr double kTransposeCost = 6;

// What moving channels to the lanes and back costs, in taps for each output.
double LayoutCost(const WindowDesc& desc);

// The share of the lanes that `count` neighbours fill.
double LaneUse(int64_t count);

// The most outputs in a tile.
constexpr int64_t kPlanePixels = 4096;

// What decides the size of the tiles, apart from the image.
struct PlaneLimits {
  // Each window reads `channels` planes.
  PlaneLimits(const WindowDesc& desc, int64_t channels, int64_t pixels);

  // Whether a copy stays in the cache.
  bool IsSmall() const;
  // With room for the last vector to pass the copy.
  int64_t ScratchFloats() const { return input_floats + kPlaneLanes; }

  int64_t channels;
  int64_t pixels;
  int64_t input_floats;
};

// A tile, in whichever image.
struct PlaneTile {
  // The pixels under it that exist.
  IndexRange rows;
  IndexRange columns;
  int64_t left;          // the first tap's column
  float* first_row;      // the copy of the first of `rows`
  PlaneWindows windows;  // with their extents and x
};

// For one task. Here an image is the planes that one window reads.
class PlaneTiles : public TileGrid {
 public:
  PlaneTiles(const PlaneLimits& limits, const ImageAxis& down,
             const ImageAxis& across);

  // A PlaneTap's input, for the first channel.
  int32_t Locate(int64_t row, int64_t column) const;
  PlaneSteps steps() const { return steps_; }
  int32_t channel_step() const { return static_cast<int32_t>(steps_.channel); }

  // Fills in the padding, which is the same in each image.
  PlaneTile Start(const ImageTile& tile, float padding, float* scratch);
  // `from` is the first of the tile's pixels that exist.
  void Copy(const PlaneTile& tile, const float* from, PlaneSteps steps) const;
  // The same from an NHWC image, for windows without a stride.
  void CopyPixels(const PlaneTile& tile, const float* from,
                  int64_t pixel_step) const;

 private:
  const PlaneKernels& kernels_;
  const ImageAxis down_;
  const ImageAxis across_;
  const int64_t channels_;

  const int64_t strand_step_;
  const PlaneSteps steps_;
  int64_t last_column_ = -1;  // where the last tile started
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_PLANES_H_
