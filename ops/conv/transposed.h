// A transposed convolution with strides (p, q) is an ordinary one with a stride
// of 1 and p * q times the channels: one set for each place in a cell of
// outputs. Each place has only some of the ordinary window's taps.
#ifndef JITKERN_OPS_CONV_TRANSPOSED_H_
#define JITKERN_OPS_CONV_TRANSPOSED_H_

#include <vector>

#include "jitkern/conv.h"
#include "ops/conv/tiles.h"

namespace jitkern::internal {

// How many of the first outputs are cut off.
int64_t Cropped(const Window& window, AutoPad auto_pad);

// The convolution that computes `desc`, which is not transposed, and whose
// padding is left to the call.
ConvDesc Ordinary(const ConvDesc& desc);

// Its axis for the window `given` of `desc`. That of a transposed convolution
// has the cells that hold an output.
ImageAxis OrdinaryAxis(const ConvDesc& desc, const Window& given, int64_t size,
                       int64_t outputs);

// Those of `cells` in which `place` is one of the axis's `outputs`.
IndexRange CellsWith(const Window& window, AutoPad auto_pad, IndexRange cells,
                     int64_t outputs, int64_t place);

// Neighbouring columns of each group that have the same taps. A zero in place
// of a missing tap would turn an infinite input into NaN.
struct Phase {
  // The indices of its taps that are among these.
  IndexRange Among(IndexRange range) const;

  IndexRange columns;
  std::vector<int64_t> taps;  // in order; it may have none
};

// There is one, unless `desc` is transposed.
std::vector<Phase> PhasesOf(const ConvDesc& desc);

// The tap of `desc` that gives a place of a cell from a tap of the ordinary
// window; -1 if none does. All three are numbered row by row.
int64_t GivenTap(const ConvDesc& desc, int64_t place, int64_t tap);

// The ordinary convolution's results for a tile. Steps are in floats.
struct Cells {
  const float* first;
  IndexRange groups;
  int64_t cell_step;
  int64_t column_step;
};

// Moves each cell's sets of channels to their pixels in the batch `y`. Returns
// those pixels.
ImageTile ScatterCells(const ConvDesc& desc, const ImageTile& tile,
                       const Cells& cells, ImageSize output, float* y);

}  // namespace jitkern::internal

#endif  // JITKERN_OPS_CONV_TRANSPOSED_H_
