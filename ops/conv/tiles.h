// Cuts the outputs of a window operation into tiles, and finds each tile's
// inputs.
//
// Those are read where they lie if they are NHWC and none is padding. Otherwise
// the part of the image under the tile is copied, with its padding: each pixel
// once, however many windows cover it.
#ifndef JITKERN_OPS_CONV_TILES_H_
#define JITKERN_OPS_CONV_TILES_H_

#include <cstddef>
#include <cstdint>
#include <functional>

#include "jit/base/index_range.h"
#include "jitkern/conv.h"
#include "ops/workspace.h"

namespace jitkern::internal {

// The inputs from the first tap of `outputs` windows to the last.
int64_t InputSpan(const Window& window, int64_t outputs);

// One axis of a call.
struct ImageAxis {
  // Sets the window's padding, if that is automatic.
  ImageAxis(Window window, AutoPad auto_pad, int64_t size, int64_t outputs);

  // Under the first tap of these outputs. It is negative in the padding.
  int64_t FirstInput(IndexRange range) const {
    return range.start * window.stride - window.pad_begin;
  }
  // Whether no tap of theirs is padding.
  bool IsInside(IndexRange range) const;
  // From their first tap to their last, without the padding.
  IndexRange Inputs(IndexRange range) const;
  // From the first tap that is no padding for one of them, to the last.
  IndexRange UsedTaps(IndexRange range) const;
  // What the average of each divides by.
  void WriteCounts(IndexRange range, bool with_padding, float* to) const;

  Window window;
  int64_t size;
  int64_t outputs;
};

// Whole rows of outputs, or a part of one.
struct ImageTile {
  int64_t pixels() const { return rows.size * columns.size; }

  int64_t image;
  IndexRange rows;
  IndexRange columns;
};

// What a thread takes at a time: the same outputs of some sheets. A sheet is an
// image, or whichever of its channels an algorithm computes together.
struct ImageRegion {
  IndexRange sheets;
  IndexRange rows;
  IndexRange columns;  // all of them, if there are several rows
};

struct Sheets {
  int64_t count;
  // If set, a thread takes so many at a time, where there are enough for all.
  int64_t together = 0;
};

// Calls run(region, scratch) until all outputs of the sheets are done.
void ShareOutputs(
    const Executor& executor, const Workspace& workspace, double cost,
    Sheets sheets, ImageSize outputs,
    const std::function<void(const ImageRegion&, std::byte*)>& run);

class TileGrid {
 public:
  // Each tile has at most `pixels`.
  TileGrid(ImageSize outputs, int64_t pixels);

  ImageSize largest() const { return largest_; }

  // Calls visit(tile) for those that cover a region, with its sheets as images.
  template <class Visit>
  void ForEachTile(const ImageRegion& region, Visit visit) const {
    for (int64_t i = region.sheets.start; i < End(region.sheets); ++i) {
      ForEachPart(region.rows, largest_.height, [&](IndexRange rows) {
        ForEachPart(region.columns, largest_.width, [&](IndexRange columns) {
          visit(ImageTile{i, rows, columns});
        });
      });
    }
  }

 private:
  ImageSize largest_;
};

// In floats.
struct WindowSteps {
  int64_t output;
  int64_t tap;
};

struct TileInputs {
  const float* first;
  WindowSteps down;
  WindowSteps across;
  // The first tap's row and column, and the ends of those that exist, in floats
  // from `first`. Any other tap is padding.
  int64_t top = 0;
  int64_t left = 0;
  int64_t bottom = INT64_MAX;
  int64_t right = INT64_MAX;
};

// What decides the size of the tiles, apart from the image.
struct TileLimits {
  // The scratch of a task: room for the copy, and for `out_channels` a pixel.
  TileLimits(const WindowDesc& desc, int64_t out_channels, int64_t weights = 0);

  int64_t input_floats;
  int64_t pixels;
};

class ImageTiles : public TileGrid {
 public:
  ImageTiles(const WindowDesc& desc, const TileLimits& limits,
             const ImageArgs& args, const ImageAxis& down,
             const ImageAxis& across);

  // The index of its first output, among those of the whole batch.
  int64_t FirstPixel(const ImageTile& tile) const {
    return (tile.image * down_.outputs + tile.rows.start) * across_.outputs +
           tile.columns.start;
  }

  // With their padding: every tap exists.
  TileInputs Inputs(const ImageTile& tile, float padding, float* scratch) const;
  // The same, for a product. Its micro-kernel ends with each row of outputs, so
  // a tile with very short rows gets a copy of each window, and becomes one
  // row.
  TileInputs ProductInputs(const ImageTile& tile, float* scratch) const;
  // For code that finds the padding itself. It may still get a copy of that.
  TileInputs Unpadded(const ImageTile& tile, float padding,
                      float* scratch) const;

  // Moves its NHWC results to an NCHW y.
  void WritePlanes(const ImageTile& tile, const float* from,
                   int64_t channels) const;

 private:
  bool is_nhwc() const {
    return desc_.input_layout == ImageLayout::kNHWC || desc_.channels == 1;
  }
  const float* ImageOf(const ImageTile& tile) const {
    return args_.x + tile.image * down_.size * across_.size * desc_.channels;
  }
  // In these whole rows of an NHWC image, which start at `first`.
  TileInputs InRows(const ImageTile& tile, const float* first,
                    IndexRange rows) const;
  // Whole rows of planes go in one transpose, which is faster than one for
  // each.
  bool FitsRows(const ImageTile& tile) const;
  TileInputs TransposeRows(const ImageTile& tile, float* scratch) const;
  // Moves the NCHW pixels under a tile to their places in its padded copy.
  void TransposeInside(const ImageTile& tile, int64_t pitch, float* to) const;
  void CopyRow(int64_t image, int64_t row, int64_t first, int64_t count,
               float padding, float* to) const;

  const WindowDesc& desc_;
  const ImageArgs& args_;
  const ImageAxis down_;
  const ImageAxis across_;
  const int64_t input_floats_;
};

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_TILES_H_
