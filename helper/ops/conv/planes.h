// Finds the inputs of windows over NCHW planes, for kernels whose lanes are
// neighbouring pixels.
//
// The part of each plane under a tile is copied, with its padding. A stride
// deals each row out into as many strands, so that the same tap of neighbouring
// windows is always a run of floats.
#ifndef JITKERN_HELPER_OPS_CONV_PLANES_H_
#define JITKERN_HELPER_OPS_CONV_PLANES_H_

#include <cstdint>

#include "helper/ops/conv/tiles.h"
#include "jit/conv/planes.h"

namespace jitkern::internal {

// Null without vector instructions.
const PlaneKernels* FindPlaneKernels();

// Whether an image lies in memory as planes do.
inline bool IsPlanar(ImageLayout layout, int64_t channels) {
  return layout == ImageLayout::kNCHW || channels == 1;
}

// The share of the lanes that `count` neighbours fill.
double LaneUse(int64_t count);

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

// Here an image is the planes that one window reads.
class PlaneTiles {
 public:
  PlaneTiles(const PlaneLimits& limits, const ImageAxis& down,
             const ImageAxis& across, int64_t images, int tasks);

  // Writes where each channel of a tap is, for PlaneWindows. Returns the end.
  int64_t* Locate(int64_t tap, int64_t* to) const;

  // Calls visit(tile, windows) for each of the task's tiles, with the same tile
  // of neighbouring images in a row. The windows have their extents and x.
  template <class Visit>
  void ForEach(int task, const float* x, float padding, float* scratch,
               Visit visit) const {
    const int64_t items = grid_.count() * images_;
    const int64_t end = PartStart(items, tasks_, task + 1);
    for (int64_t item = PartStart(items, tasks_, task); item < end;) {
      ImageTile tile = grid_[item / images_];
      Pad(tile, padding, scratch);
      const PlaneWindows windows = {
          .x = scratch,
          .row_step = down_.window.stride * steps_.row,
          .rows = tile.rows.size,
          .columns = tile.columns.size};
      for (tile.image = item % images_; tile.image < images_ && item < end;
           ++tile.image, ++item) {
        Copy(tile, x, scratch);
        visit(tile, windows);
      }
    }
  }

 private:
  // Fills what Copy() leaves out, which is the same in each image.
  void Pad(const ImageTile& tile, float padding, float* scratch) const;
  void Copy(const ImageTile& tile, const float* x, float* scratch) const;

  const PlaneKernels& kernels_;
  const ImageAxis down_;
  const ImageAxis across_;
  const int64_t channels_;
  const int64_t images_;
  const int tasks_;
  const TileGrid grid_;
  const int64_t strand_step_;
  const PlaneSteps steps_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_HELPER_OPS_CONV_PLANES_H_
